#include "coverage/outputs/outputs.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"

enum { LONGEST_CELL = sizeof "18446744073709551615/18446744073709551615" };
enum { PERCENT_WIDTH = sizeof "100.0%" - 1, GAP = 2 };
/* In hundredths of a percent. They are genhtml's, and the site's. */
enum { GOOD_SCORE = 9000, FAIR_SCORE = 7500 };

static const char *const titles[PK_METRICS] = {"Lines", "Functions", "Regions", "Branches",
                                               "MC/DC"};
static const char *const remarks[] = {[PK_SOURCE_CURRENT] = "",
                                      [PK_SOURCE_NEWER] = " (newer)",
                                      [PK_SOURCE_CHANGED] = " (changed)",
                                      [PK_SOURCE_MISSING] = " (missing)"};

struct table {
    const struct pk_project *project;
    struct pk_table_style style;
    struct pk_writer *out;
    size_t name_width, fraction_width;
    size_t widths[PK_METRICS]; /* Zero for a column that is left out. */
};

static size_t width_of(const char *text) {
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void pad(const struct table *table, size_t used, size_t width) {
    pk_write_repeated(table->out, ' ', width > used ? width - used : 0);
}

static void write_name(const struct table *table, const char *name, const char *remark) {
    for (const char *c = name; *c; c++)
        pk_write_char(table->out, (char)((unsigned char)*c < ' ' ? '?' : *c));
    pk_write_text(table->out, remark);
    pad(table, width_of(name) + strlen(remark), table->name_width);
}

static size_t format_percent(char text[LONGEST_CELL], struct pk_score score) {
    const unsigned tenths = pk_score_basis_points(score) / 10;
    return (size_t)snprintf(text, LONGEST_CELL, score.total ? "%u.%u%%" : "-", tenths / 10,
                            tenths % 10);
}

static size_t format_fraction(char text[LONGEST_CELL], struct pk_score score) {
    return (size_t)snprintf(text, LONGEST_CELL, "%" PRIu64 "/%" PRIu64, score.covered, score.total);
}

static const char *colour_of(struct pk_score score) {
    const unsigned points = pk_score_basis_points(score);
    if (points >= GOOD_SCORE)
        return "\33[32m";
    return points >= FAIR_SCORE ? "\33[33m" : "\33[31m";
}

static void write_scores(const struct table *table, const struct pk_score *scores) {
    char text[LONGEST_CELL];
    pad(table, format_fraction(text, scores[PK_METRIC_LINES]), GAP + table->fraction_width);
    pk_write_text(table->out, text);
    for (enum pk_metric metric = 0; metric < PK_METRICS; metric++) {
        if (!table->widths[metric])
            continue;
        pad(table, format_percent(text, scores[metric]), GAP + table->widths[metric]);
        if (table->style.has_colour && scores[metric].total)
            pk_write_format(table->out, "%s%s\33[m", colour_of(scores[metric]), text);
        else
            pk_write_text(table->out, text);
    }
}

static void write_uncovered(const struct table *table, const struct pk_project_file *file,
                            size_t room) {
    static const char more[] = ", ...";
    struct pk_line_range range;
    for (size_t next = 0, used = 0; pk_project_next_uncovered(file, &next, &range);) {
        char text[LONGEST_CELL];
        const size_t size = (size_t)snprintf(
            text, sizeof text, range.first == range.last ? "%s%" PRIu32 : "%s%" PRIu32 "-%" PRIu32,
            used ? ", " : "  ", range.first, range.last);
        if (used && used + size + strlen(more) > room) {
            pk_write_text(table->out, more);
            return;
        }
        pk_write_text(table->out, text);
        used += size;
    }
}

/* Returns the width of the columns before the uncovered lines. */
static size_t write_heading(struct table *table) {
    static const char fraction_title[] = "Covered";
    const struct pk_project *const project = table->project;
    char text[LONGEST_CELL];
    table->name_width = strlen("Total");
    for (size_t i = 0; i < project->files.count; i++)
        table->name_width =
            pk_max(table->name_width, width_of(project->files.items[i].name) +
                                          strlen(remarks[project->files.items[i].state]));
    table->fraction_width =
        pk_max(strlen(fraction_title), format_fraction(text, project->scores[PK_METRIC_LINES]));
    write_name(table, "File", "");
    pk_write_format(table->out, "%*s", (int)(GAP + table->fraction_width), fraction_title);
    size_t width = table->name_width + GAP + table->fraction_width;
    for (enum pk_metric metric = 0; metric < PK_METRICS; metric++) {
        if (!project->scores[metric].total)
            continue;
        table->widths[metric] = pk_max(strlen(titles[metric]), PERCENT_WIDTH);
        pk_write_format(table->out, "%*s", (int)(GAP + table->widths[metric]), titles[metric]);
        width += GAP + table->widths[metric];
    }
    pk_write_format(table->out, "  Uncovered %slines\n", project->is_diff ? "added " : "");
    return width;
}

void pk_project_write_table(const struct pk_project *project, struct pk_table_style style,
                            struct pk_writer *out) {
    enum { LEAST_ROOM = 24 }; /* A row that wraps is better than one that tells nothing. */
    if (!project->files.count) {
        pk_project_write_totals(project, out);
        return;
    }
    struct table table = {project, style, out};
    const size_t used = write_heading(&table);
    const size_t room = style.width ? pk_max(style.width, used + LEAST_ROOM) - used : SIZE_MAX;
    for (size_t i = 0; i < project->files.count; i++) {
        const struct pk_project_file *const file = &project->files.items[i];
        write_name(&table, file->name, remarks[file->state]);
        write_scores(&table, file->scores);
        write_uncovered(&table, file, room);
        pk_write_char(out, '\n');
    }
    write_name(&table, "Total", "");
    write_scores(&table, project->scores);
    pk_write_char(out, '\n');
}

void pk_project_write_totals(const struct pk_project *project, struct pk_writer *out) {
    if (!project->files.count) {
        pk_write_text(out, "The diff adds no lines of code.\n");
        return;
    }
    pk_write_text(out, project->is_diff ? "Covered in the diff:" : "Covered:");
    for (enum pk_metric metric = 0; metric < PK_METRICS; metric++) {
        char text[LONGEST_CELL];
        format_percent(text, project->scores[metric]);
        if (project->scores[metric].total)
            pk_write_format(out, "%s %s %s", metric ? "," : "", pk_metric_name(metric), text);
    }
    pk_write_char(out, '\n');
}
