#include "coverage/llvm/table.h"

#include <inttypes.h>

#include "base/number.h"
#include "coverage/llvm/color.h"

enum { NARROWEST_NAMES = 25, FAIR_PERCENT = 80 };

/* A measure's three columns: how many there are, how many were missed, and the percentage. */
struct columns {
    enum pk_llvm_measure measure;
    const char *titles[3];
    int widths[3];
    /* The measures that colour the last two. PK_LLVM_MEASURES leaves one plain. */
    enum pk_llvm_measure colors[2];
};

struct layout {
    const char *title;
    const struct columns *columns;
    size_t count;
    bool has_dashes; /* For the percentage of nothing. */
};

/* clang-format off */
static const struct columns file_columns[] = {
    {PK_LLVM_REGIONS, {"Regions", "Missed Regions", "Cover"}, {12, 18, 10},
     {PK_LLVM_REGIONS, PK_LLVM_REGIONS}},
    {PK_LLVM_FUNCTIONS, {"Functions", "Missed Functions", "Executed"}, {12, 18, 10},
     {PK_LLVM_MEASURES, PK_LLVM_FUNCTIONS}},
    {PK_LLVM_INSTANTIATIONS, {"Instantiations", "Missed Insts.", "Executed"}, {16, 16, 10},
     {PK_LLVM_MEASURES, PK_LLVM_INSTANTIATIONS}},
    {PK_LLVM_LINES, {"Lines", "Missed Lines", "Cover"}, {12, 18, 10},
     {PK_LLVM_LINES, PK_LLVM_LINES}},
    {PK_LLVM_BRANCHES, {"Branches", "Missed Branches", "Cover"}, {12, 18, 10},
     {PK_LLVM_LINES, PK_LLVM_LINES}},
    {PK_LLVM_CONDITIONS, {"MC/DC Conditions", "Missed Conditions", "Cover"}, {20, 21, 10},
     {PK_LLVM_LINES, PK_LLVM_LINES}},
};

static const struct columns function_columns[] = {
    {PK_LLVM_REGIONS, {"Regions", "Miss", "Cover"}, {10, 8, 8},
     {PK_LLVM_REGIONS, PK_LLVM_REGIONS}},
    {PK_LLVM_LINES, {"Lines", "Miss", "Cover"}, {10, 8, 8},
     {PK_LLVM_LINES, PK_LLVM_LINES}},
    {PK_LLVM_BRANCHES, {"Branches", "Miss", "Cover"}, {10, 8, 8},
     {PK_LLVM_LINES, PK_LLVM_BRANCHES}},
    {PK_LLVM_CONDITIONS, {"MC/DC Conditions", "Miss", "Cover"}, {20, 8, 8},
     {PK_LLVM_LINES, PK_LLVM_CONDITIONS}},
};
/* clang-format on */

static const struct layout file_layout = {"Filename", file_columns, PK_COUNT_OF(file_columns),
                                          true};
static const struct layout function_layout = {"Name", function_columns,
                                              PK_COUNT_OF(function_columns), false};

struct printer {
    const struct layout *layout;
    struct pk_llvm_columns shown;
    bool has_color;
    size_t name_width;
    struct pk_writer *out;
};

static void pad_name(const struct printer *printer, uint64_t start) {
    const uint64_t size = pk_writer_position(printer->out) - start;
    pk_write_repeated(printer->out, ' ', printer->name_width - pk_min(size, printer->name_width));
}

static void write_name(const struct printer *printer, struct pk_str name) {
    const uint64_t start = pk_writer_position(printer->out);
    pk_write_str(printer->out, name);
    pad_name(printer, start);
}

static void write_rule(const struct printer *printer) {
    size_t width = printer->name_width;
    for (size_t i = 0; i < printer->layout->count; i++) {
        const struct columns *const columns = &printer->layout->columns[i];
        if (pk_llvm_has_column(printer->shown, columns->measure))
            width += (size_t)(columns->widths[0] + columns->widths[1] + columns->widths[2]);
    }
    pk_write_repeated(printer->out, '-', width);
    pk_write_char(printer->out, '\n');
}

static void write_titles(const struct printer *printer) {
    write_name(printer, pk_str_of(printer->layout->title));
    for (size_t i = 0; i < printer->layout->count; i++) {
        const struct columns *const columns = &printer->layout->columns[i];
        for (unsigned j = 0; j < 3 && pk_llvm_has_column(printer->shown, columns->measure); j++)
            pk_write_format(printer->out, "%*s", columns->widths[j], columns->titles[j]);
    }
    pk_write_char(printer->out, '\n');
    write_rule(printer);
}

static enum pk_llvm_color color_of(const struct printer *printer, const struct pk_llvm_tally *tally,
                                   enum pk_llvm_measure measure) {
    if (!printer->has_color || measure == PK_LLVM_MEASURES)
        return PK_LLVM_PLAIN;
    if (tally->covered[measure] == tally->total[measure])
        return PK_LLVM_GREEN;
    return pk_llvm_percent_of(tally, measure) >= (double)FAIR_PERCENT ? PK_LLVM_YELLOW
                                                                      : PK_LLVM_RED;
}

static void write_figures(const struct printer *printer, const struct pk_llvm_tally *tally) {
    struct pk_writer *const out = printer->out;
    for (size_t i = 0; i < printer->layout->count; i++) {
        const struct columns *const columns = &printer->layout->columns[i];
        const enum pk_llvm_measure measure = columns->measure;
        if (!pk_llvm_has_column(printer->shown, measure))
            continue;
        pk_write_format(out, "%*" PRIu64, columns->widths[0], tally->total[measure]);
        enum pk_llvm_color color = color_of(printer, tally, columns->colors[0]);
        pk_llvm_begin_color(out, color);
        pk_write_format(out, "%*" PRIu64, columns->widths[1],
                        tally->total[measure] - tally->covered[measure]);
        pk_llvm_end_color(out, color);
        if (printer->layout->has_dashes && !tally->total[measure]) {
            pk_write_format(out, "%*s", columns->widths[2], "-");
            continue;
        }
        color = color_of(printer, tally, columns->colors[1]);
        pk_llvm_begin_color(out, color);
        pk_write_format(out, "%*.2f%%", columns->widths[2] - 1, pk_llvm_percent_of(tally, measure));
        pk_llvm_end_color(out, color);
    }
    pk_write_char(out, '\n');
}

static struct printer printer_for(const struct pk_llvm_table *table, const struct layout *layout,
                                  struct pk_writer *out) {
    return (struct printer){layout, table->job->columns, table->job->has_color,
                            pk_max(table->name_width, NARROWEST_NAMES), out};
}

static void write_rows(const struct printer *printer, const struct pk_llvm_listing *listing,
                       bool are_empty) {
    bool needs_heading = are_empty;
    for (size_t i = 0; i < listing->rows.count; i++) {
        const struct pk_llvm_row *const row = &listing->rows.items[i];
        if (pk_llvm_row_is_empty(row) != are_empty)
            continue;
        if (needs_heading)
            pk_write_text(printer->out, "\nFiles which contain no functions:\n");
        needs_heading = false;
        const uint64_t start = pk_writer_position(printer->out);
        pk_llvm_write_shown_path(printer->out, pk_str_skip(row->path, listing->shared_size));
        pad_name(printer, start);
        write_figures(printer, &row->tally);
    }
}

void pk_llvm_write_file_table(struct pk_llvm_table *table, const struct pk_llvm_listing *listing,
                              struct pk_writer *out) {
    for (size_t i = 0; i < listing->rows.count; i++)
        table->name_width =
            pk_max(table->name_width, listing->rows.items[i].path.size - listing->shared_size);
    const struct printer printer = printer_for(table, &file_layout, out);
    write_titles(&printer);
    write_rows(&printer, listing, false);
    if (!listing->hides_empty_files)
        write_rows(&printer, listing, true);
    write_rule(&printer);
    const uint64_t start = pk_writer_position(out);
    pk_llvm_write_shown_path(out, listing->total_name);
    pad_name(&printer, start);
    write_figures(&printer, &listing->total);
}

void pk_llvm_write_function_table(struct pk_llvm_table *table,
                                  const struct pk_llvm_coverage *coverage,
                                  const struct pk_llvm_file *file, struct pk_writer *out) {
    const struct pk_llvm_function *const functions = coverage->functions.items;
    for (size_t i = 0; i < file->functions.count; i++)
        table->name_width =
            pk_max(table->name_width, functions[file->functions.items[i]].name.size);
    struct printer printer = printer_for(table, &function_layout, out);
    printer.shown.regions = true;
    pk_write_text(out, "File '");
    pk_write_str(out, file->path);
    pk_write_text(out, "':\n");
    write_titles(&printer);
    struct pk_llvm_tally total = {0};
    for (size_t i = 0; i < file->functions.count; i++) {
        const struct pk_llvm_function *const function = &functions[file->functions.items[i]];
        struct pk_llvm_tally tally = {0};
        pk_llvm_add_function_tally(&tally, &function->tally);
        pk_llvm_add_tally(&total, &tally);
        write_name(&printer, function->name);
        write_figures(&printer, &tally);
    }
    if (file->functions.count) {
        write_rule(&printer);
        write_name(&printer, pk_str_of("TOTAL"));
        write_figures(&printer, &total);
    }
}
