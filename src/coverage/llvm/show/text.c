/* Source as text. Insets are marked by a bar for each level. */
#include <inttypes.h>

#include "base/number.h"
#include "coverage/llvm/color.h"
#include "coverage/llvm/listing.h"
#include "coverage/llvm/show/style.h"

enum { NUMBER_WIDTH = 5, COUNT_WIDTH = 7 };

static enum pk_llvm_color color_if(const struct pk_llvm_pen *pen, bool condition,
                                   enum pk_llvm_color color) {
    return condition && pen->look->job->has_color ? color : PK_LLVM_PLAIN;
}

static void begin_line(const struct pk_llvm_pen *pen) {
    for (unsigned i = 0; i < pen->depth; i++)
        pk_write_text(pen->out, "  |");
}

static void begin_inset_line(const struct pk_llvm_pen *pen) {
    begin_line(pen);
    pk_write_text(pen->out, "  |");
}

static size_t margin_width(const struct pk_llvm_pen *pen) {
    return NUMBER_WIDTH + 1 + (pen->look->has_line_counts ? COUNT_WIDTH + 1U : 0);
}

static void begin_page(const struct pk_llvm_pen *pen, size_t depth) {
    (void)pen;
    (void)depth;
}

static void end_line(const struct pk_llvm_pen *pen) { (void)pen; }

static void write_title(const struct pk_llvm_pen *pen) {
    const char *const lines[] = {pen->look->options->title, "Coverage Report", pen->look->created};
    const enum pk_llvm_color color = color_if(pen, true, PK_LLVM_CYAN);
    for (size_t i = 0; i < PK_COUNT_OF(lines); i++) {
        if (!lines[i] || !lines[i][0])
            continue;
        pk_llvm_begin_color(pen->out, color);
        pk_write_format(pen->out, "%s\n", lines[i]);
        pk_llvm_end_color(pen->out, color);
    }
}

static void begin_view(const struct pk_llvm_pen *pen, const struct pk_str *name) {
    if (!name)
        return;
    const enum pk_llvm_color color = color_if(pen, true, PK_LLVM_CYAN);
    pk_llvm_begin_color(pen->out, color);
    pk_llvm_write_shown_path(pen->out, *name);
    pk_write_text(pen->out, ":\n");
    pk_llvm_end_color(pen->out, color);
}

static void write_source(const struct pk_llvm_pen *pen, const struct pk_llvm_line *line) {
    const struct pk_cov_lines *const counts = line->counts;
    enum pk_llvm_color color =
        color_if(pen, pk_llvm_is_uncovered(counts->wrapped, false), PK_LLVM_ON_RED);
    size_t done = 0;
    for (size_t i = 0; pen->look->job->has_color && i < counts->segment_count; i++) {
        const struct pk_cov_segment *const segment = &counts->segments[i];
        const size_t end = pk_max(done, pk_min(pk_cov_column(segment->start) - 1, line->text.size));
        pk_llvm_write_colored(pen->out, color, (struct pk_str){line->text.data + done, end - done});
        done = end;
        if (pk_llvm_is_uncovered(segment, color == PK_LLVM_ON_RED))
            color = PK_LLVM_ON_RED;
        else
            color = color_if(pen, done + 1 == line->macro_column, PK_LLVM_ON_CYAN);
    }
    pk_llvm_write_colored(pen->out, color, pk_str_skip(line->text, done));
    pk_write_char(pen->out, '\n');
}

static void write_region_counts(const struct pk_llvm_pen *pen, const struct pk_llvm_line *line) {
    /* A changed source can be shorter than its columns, and "the end of the line" is 4 billion. */
    enum { MOST_PAST_THE_END = 1 << 16 };
    const struct pk_cov_lines *const counts = line->counts;
    begin_line(pen);
    pk_write_repeated(pen->out, ' ', margin_width(pen));
    size_t next_column = 1;
    for (size_t i = 0; i + 1 < counts->segment_count; i++) {
        if (!pk_llvm_stands_out(counts, &counts->segments[i]))
            continue;
        const size_t column =
            pk_min(pk_cov_column(counts->segments[i].start), line->text.size + MOST_PAST_THE_END);
        const struct pk_llvm_short_count count = pk_llvm_shorten(counts->segments[i].count);
        pk_write_repeated(pen->out, ' ', column - pk_min(column, next_column));
        pk_write_char(pen->out, '^');
        pk_write(pen->out, count.text, count.size);
        next_column = column + 1 + count.size;
    }
    pk_write_char(pen->out, '\n');
}

static void write_line(const struct pk_llvm_pen *pen, const struct pk_llvm_line *line) {
    struct pk_writer *const out = pen->out;
    begin_line(pen);
    size_t blanks = NUMBER_WIDTH - 1;
    for (uint32_t rest = line->number; rest >= 10 && blanks; rest /= 10)
        blanks--;
    pk_write_repeated(out, ' ', blanks);
    pk_write_decimal(out, line->number);
    pk_write_char(out, '|');
    if (pen->look->has_line_counts) {
        const struct pk_llvm_short_count count =
            line->counts->is_mapped
                ? pk_llvm_shorten(pk_llvm_shown_count(pen->look, line->counts->count))
                : (struct pk_llvm_short_count){0};
        pk_write_repeated(out, ' ', COUNT_WIDTH - count.size);
        pk_llvm_write_colored(out,
                              color_if(pen, line->counts->has_several_regions, PK_LLVM_MAGENTA),
                              (struct pk_str){count.text, count.size});
        pk_write_char(out, '|');
    }
    write_source(pen, line);
    if (pk_llvm_has_region_counts(pen->look, line->counts))
        write_region_counts(pen, line);
}

static void repeat_line(const struct pk_llvm_pen *pen, const struct pk_llvm_line *line) {
    begin_line(pen);
    pk_write_repeated(pen->out, ' ', margin_width(pen) + (pen->depth > 0));
    write_source(pen, line);
}

static void write_divider(const struct pk_llvm_pen *pen) {
    begin_line(pen);
    pk_write_text(pen->out, "  ");
    pk_write_repeated(pen->out, '-', margin_width(pen) + 4);
    pk_write_char(pen->out, '\n');
}

static void begin_instantiation(const struct pk_llvm_pen *pen) {
    begin_inset_line(pen);
    pk_write_char(pen->out, ' ');
}

static void write_unexecuted(const struct pk_llvm_pen *pen, struct pk_str name) {
    const enum pk_llvm_color color = color_if(pen, true, PK_LLVM_RED);
    pk_llvm_begin_color(pen->out, color);
    pk_write_text(pen->out, "Unexecuted instantiation: ");
    pk_write_str(pen->out, name);
    pk_write_char(pen->out, '\n');
    pk_llvm_end_color(pen->out, color);
}

static void write_outcome(const struct pk_llvm_pen *pen, const struct pk_cov_branch *branch,
                          bool outcome) {
    pk_write_text(pen->out, outcome ? "True: " : "False: ");
    if (pen->look->options->branches == PK_LLVM_BRANCH_PERCENTS) {
        pk_write_format(pen->out, "%.2f%%", pk_llvm_branch_percent(branch, outcome));
    } else {
        const struct pk_llvm_short_count count =
            pk_llvm_shorten(pk_llvm_shown_count(pen->look, branch->counts[outcome]));
        pk_write(pen->out, count.text, count.size);
    }
}

static void write_branches(const struct pk_llvm_pen *pen, const struct pk_cov_branch *branches,
                           size_t count) {
    struct pk_writer *const out = pen->out;
    for (const struct pk_cov_branch *branch = branches; branch < branches + count; branch++) {
        begin_inset_line(pen);
        pk_write_text(out, "  Branch (");
        pk_write_decimal(out, pk_cov_line(branch->start));
        pk_write_char(out, ':');
        pk_write_decimal(out, pk_cov_column(branch->start));
        pk_write_char(out, ')');
        pk_llvm_write_outcomes(pen, branch, write_outcome);
    }
}

static void write_decision(const struct pk_llvm_pen *pen, struct pk_llvm_item item) {
    const struct pk_cov_decision *const decision = pk_llvm_decision_of(item);
    begin_inset_line(pen);
    pk_write_format(pen->out,
                    "---> MC/DC Decision Region (%" PRIu32 ":%" PRIu32 ") to (%" PRIu32 ":%" PRIu32
                    ")\n",
                    pk_cov_line(decision->start), pk_cov_column(decision->start),
                    pk_cov_line(decision->end), pk_cov_column(decision->end));
    const double percent = pk_llvm_write_test_vectors(pen, item, begin_inset_line);
    const enum pk_llvm_color color = color_if(pen, percent < 100, PK_LLVM_ON_RED);
    begin_inset_line(pen);
    pk_write_text(pen->out, "  MC/DC Coverage for Decision: ");
    pk_llvm_begin_color(pen->out, color);
    pk_write_format(pen->out, "%.2f%%", percent);
    pk_llvm_end_color(pen->out, color);
    pk_write_char(pen->out, '\n');
    begin_inset_line(pen);
    pk_write_char(pen->out, '\n');
}

const struct pk_llvm_style pk_llvm_text_style = {
    .extension = "txt",
    .begin_page = begin_page,
    .title = write_title,
    .page_end = "\n",
    .begin_view = begin_view,
    .view_end = "",
    .line = write_line,
    .repeat_line = repeat_line,
    .end_line = end_line,
    .divider = write_divider,
    .inset_start = "",
    .inset_end = "",
    .begin_instantiation = begin_instantiation,
    .unexecuted = write_unexecuted,
    .branches = write_branches,
    .decision = write_decision,
};
