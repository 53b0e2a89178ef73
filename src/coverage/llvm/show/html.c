#include "coverage/llvm/show/html.h"

#include "base/number.h"
#include "coverage/llvm/listing.h"

static const uint8_t style_sheet[] = {
#include "llvm_style.inc"
};
static const uint8_t script[] = {
#include "llvm_script.inc"
};
const struct pk_bytes pk_llvm_style_sheet = {style_sheet, sizeof style_sheet};
const struct pk_bytes pk_llvm_script = {script, sizeof script};

static const char *const replacements[UINT8_MAX + 1] = {
    ['&'] = "&amp;",   ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;",
    ['\''] = "&apos;", ['\t'] = "",    ['\n'] = "\n",  ['\r'] = "\r",
};

/* Sixteen bytes at a time, in whatever vector instructions the processor has. */
typedef uint8_t byte_vector __attribute__((vector_size(16)));

static size_t plain_length(struct pk_str text) {
    size_t length = 0;
    for (; length + sizeof(byte_vector) <= text.size; length += sizeof(byte_vector)) {
        byte_vector bytes;
        memcpy(&bytes, text.data + length, sizeof bytes);
        const __auto_type hits =
            ((bytes | 1) == '\'') | ((bytes | 2) == '>') | (bytes == '"') | (bytes <= '\r');
        uint64_t halves[2];
        memcpy(halves, &hits, sizeof halves);
        if (halves[0] | halves[1])
            break;
    }
    while (length < text.size && !replacements[(uint8_t)text.data[length]])
        length++;
    return length;
}

void pk_llvm_write_escaped(const struct pk_llvm_pen *pen, struct pk_str text) {
    const uint64_t tab_size = pen->look->options->tab_size;
    for (uint64_t column = 0;;) {
        const size_t length = plain_length(text);
        pk_write(pen->out, text.data, length);
        if (length == text.size)
            return;
        const char c = text.data[length];
        text = pk_str_skip(text, length + 1);
        column += length;
        const char *const replacement = replacements[(uint8_t)c];
        if (c == '\t') {
            pk_write_repeated(pen->out, ' ', tab_size ? tab_size - column % tab_size : 0);
            column = 0;
        } else if (replacement) {
            pk_write_text(pen->out, replacement);
            column = c == '\n' || c == '\r' ? 0 : column + 1;
        }
    }
}

void pk_llvm_write_escaped_path(const struct pk_llvm_pen *pen, struct pk_str path) {
    pen->scratch->size = 0;
    pk_llvm_write_shown_path(pen->scratch, path);
    pk_llvm_write_escaped(pen, pk_bytes_as_str(pk_writer_bytes(pen->scratch)));
}

void pk_llvm_write_element(const struct pk_llvm_pen *pen, const char *tag, const char *text) {
    if (!text || !text[0])
        return;
    pk_write_format(pen->out, "<%s>", tag);
    pk_llvm_write_escaped(pen, pk_str_of(text));
    pk_write_format(pen->out, "</%s>", tag);
}

void pk_llvm_write_way_up(struct pk_writer *out, size_t levels) {
    while (levels--)
        pk_write_text(out, "../");
}

static void begin_page(const struct pk_llvm_pen *pen, size_t depth) {
    struct pk_writer *const out = pen->out;
    pk_write_text(out, "<!doctype html><html><head>"
                       "<meta name='viewport' content='width=device-width,initial-scale=1'>"
                       "<meta charset='UTF-8'>");
    if (pen->look->folder) {
        pk_write_text(out, "<link rel='stylesheet' type='text/css' href='");
        pk_llvm_write_way_up(out, depth);
        pk_write_text(out, PK_LLVM_STYLE_FILE "'><script src='");
        pk_llvm_write_way_up(out, depth);
        pk_write_text(out, PK_LLVM_SCRIPT_FILE "'>");
    } else {
        pk_write_text(out, "<style>");
        pk_write(out, style_sheet, sizeof style_sheet);
        pk_write_text(out, "</style><script>");
        pk_write(out, script, sizeof script);
    }
    pk_write_text(out, "</script></head><body>");
}

static void write_title(const struct pk_llvm_pen *pen) {
    pk_llvm_write_element(pen, "h1", pen->look->options->title);
    pk_llvm_write_element(pen, "h2", "Coverage Report");
    pk_llvm_write_element(pen, "h4", pen->look->created);
    pk_write_text(pen->out, "<span class='control'>"
                            "<a href='javascript:next_line()'>next uncovered line (L)</a>, "
                            "<a href='javascript:next_region()'>next uncovered region (R)</a>, "
                            "<a href='javascript:next_branch()'>next uncovered branch (B)</a>"
                            "</span>");
}

/* In a view with insets, the cell of the source stays open for them. */
static void end_line(const struct pk_llvm_pen *pen) {
    if (pen->has_insets)
        pk_write_text(pen->out, "</td>");
    pk_write_text(pen->out, "</tr>");
}

static void begin_view(const struct pk_llvm_pen *pen, const struct pk_str *name) {
    pk_write_text(pen->out, "<div class='centered'><table>");
    if (name) {
        pk_write_text(pen->out, "<div class='source-name-title'><pre>");
        pk_llvm_write_escaped_path(pen, *name);
        pk_write_text(pen->out, "</pre></div>");
    }
    pk_write_text(pen->out, "<tr><td><pre>Line</pre></td><td><pre>Count</pre></td>"
                            "<td><pre>Source</pre></td>");
    end_line(pen);
}

static void write_count(const struct pk_llvm_pen *pen, uint64_t count) {
    const struct pk_llvm_short_count text = pk_llvm_shorten(count);
    pk_write(pen->out, text.text, text.size);
}

/* `color` may be null. */
static void write_stretch(const struct pk_llvm_pen *pen, struct pk_str text, const char *color) {
    if (color) {
        pk_write_text(pen->out, text.size ? "<span class='region " : "<span class='");
        pk_write_text(pen->out, color);
        pk_write_text(pen->out, "'>");
    }
    pk_llvm_write_escaped(pen, text);
    if (color)
        pk_write_text(pen->out, "</span>");
}

/* The text from `*done` to where that segment starts, or to the end after the last. */
static struct pk_str take_stretch(const struct pk_llvm_line *line, size_t segment, size_t *done) {
    const size_t start = *done;
    *done = line->text.size;
    if (segment < line->counts->segment_count)
        *done =
            pk_max(start, pk_min(*done, pk_cov_column(line->counts->segments[segment].start) - 1));
    return (struct pk_str){line->text.data + start, *done - start};
}

static void write_source(const struct pk_llvm_pen *pen, const struct pk_llvm_line *line) {
    const struct pk_cov_lines *const counts = line->counts;
    const bool has_tips = pk_llvm_has_region_counts(pen->look, counts);
    bool is_red = pk_llvm_is_uncovered(counts->wrapped, false);
    size_t done = 0;
    pk_write_text(pen->out, "<td class='code'><pre>");
    const struct pk_str first = take_stretch(line, 0, &done);
    write_stretch(pen, first, is_red && (first.size || !counts->segment_count) ? "red" : NULL);
    for (size_t i = 0; i < counts->segment_count; i++) {
        const struct pk_cov_segment *const segment = &counts->segments[i];
        const uint64_t count = pk_llvm_shown_count(pen->look, segment->count);
        const bool has_tip = has_tips && i + 1 < counts->segment_count && segment->is_entry &&
                             count != pk_llvm_shown_count(pen->look, counts->count);
        const char *const color =
            pk_cov_column(segment->start) == line->macro_column ? "cyan" : NULL;
        is_red = pk_llvm_is_uncovered(segment, is_red);
        if (has_tip)
            pk_write_text(pen->out, "<div class='tooltip'>");
        write_stretch(pen, take_stretch(line, i + 1, &done), is_red ? "red" : color);
        if (has_tip) {
            pk_write_text(pen->out, "<span class='tooltip-content'>");
            write_count(pen, count);
            pk_write_text(pen->out, "</span></div>");
        }
    }
    pk_write_text(pen->out, "</pre>");
    if (!pen->has_insets)
        pk_write_text(pen->out, "</td>");
}

static void begin_line_link(struct pk_writer *out, uint32_t line, bool is_target) {
    pk_write_text(out, "<a ");
    if (is_target) {
        pk_write_text(out, "name='L");
        pk_write_decimal(out, line);
        pk_write_text(out, "' ");
    }
    pk_write_text(out, "href='#L");
    pk_write_decimal(out, line);
    pk_write_text(out, "'>");
}

static void write_line(const struct pk_llvm_pen *pen, const struct pk_llvm_line *line) {
    struct pk_writer *const out = pen->out;
    pk_write_text(out, "<tr><td class='line-number'>");
    begin_line_link(out, line->number, true);
    pk_write_text(out, "<pre>");
    pk_write_decimal(out, line->number);
    pk_write_text(out, "</pre></a></td>");
    if (pen->look->has_line_counts && line->counts->is_mapped) {
        if (line->counts->count)
            pk_write_text(out, "<td class='covered-line'><pre>");
        else
            pk_write_text(out, "<td class='uncovered-line'><pre>");
        write_count(pen, pk_llvm_shown_count(pen->look, line->counts->count));
        pk_write_text(out, "</pre></td>");
    } else if (pen->look->has_line_counts) {
        pk_write_text(out, "<td class='skipped-line'></td>");
    }
    write_source(pen, line);
}

static void write_nothing(const struct pk_llvm_pen *pen) { (void)pen; }

static void write_unexecuted(const struct pk_llvm_pen *pen, struct pk_str name) {
    pk_write_text(pen->out, "<div class='source-name-title'><pre>Unexecuted instantiation: ");
    pk_llvm_write_escaped(pen, name);
    pk_write_text(pen->out, "</pre></div>");
}

static void write_position(struct pk_writer *out, uint64_t position, uint32_t line,
                           bool is_target) {
    pk_write_text(out, "(<span class='line-number'>");
    begin_line_link(out, line, is_target);
    pk_write_text(out, "<span>");
    pk_write_decimal(out, pk_cov_line(position));
    pk_write_char(out, ':');
    pk_write_decimal(out, pk_cov_column(position));
    pk_write_text(out, "</span></a></span>)");
}

static void write_outcome(const struct pk_llvm_pen *pen, const struct pk_cov_branch *branch,
                          bool outcome) {
    struct pk_writer *const out = pen->out;
    const uint64_t count = branch->counts[outcome];
    pk_write_text(out, count ? "<span class='None'>" : "<span class='red branch'>");
    pk_write_text(out, outcome ? "True</span>: " : "False</span>: ");
    if (pen->look->options->branches == PK_LLVM_BRANCH_PERCENTS) {
        pk_write_format(out, "%.2f%%", pk_llvm_branch_percent(branch, outcome));
    } else {
        pk_write_text(out, count ? "<span class='covered-line'>" : "<span class='uncovered-line'>");
        write_count(pen, pk_llvm_shown_count(pen->look, count));
        pk_write_text(out, "</span>");
    }
}

static void write_branches(const struct pk_llvm_pen *pen, const struct pk_cov_branch *branches,
                           size_t count) {
    struct pk_writer *const out = pen->out;
    pk_write_text(out, "<div class='expansion-view'><pre>");
    for (const struct pk_cov_branch *branch = branches; branch < branches + count; branch++) {
        pk_write_text(out, "  Branch ");
        write_position(out, branch->start, pk_cov_line(branch->start), true);
        pk_llvm_write_outcomes(pen, branch, write_outcome);
    }
    pk_write_text(out, "</pre></div>");
}

static void write_decision(const struct pk_llvm_pen *pen, struct pk_llvm_item item) {
    const struct pk_cov_decision *const decision = pk_llvm_decision_of(item);
    pk_write_text(pen->out, "<div class='expansion-view'><pre>  MC/DC Decision Region ");
    write_position(pen->out, decision->start, pk_cov_line(decision->start), false);
    pk_write_text(pen->out, " to ");
    write_position(pen->out, decision->end, pk_cov_line(decision->start), false);
    pk_write_char(pen->out, '\n');
    const double percent = pk_llvm_write_test_vectors(pen, item, NULL);
    pk_write_format(pen->out, "  MC/DC Coverage for Expression: %.2f%%\n</pre></div>", percent);
}

const struct pk_llvm_style pk_llvm_html_style = {
    .extension = "html",
    .begin_page = begin_page,
    .title = write_title,
    .page_end = "</body></html>",
    .begin_view = begin_view,
    .view_end = "</table></div>",
    .line = write_line,
    .repeat_line = write_source,
    .end_line = end_line,
    .divider = write_nothing,
    .inset_start = "<div class='expansion-view'>",
    .inset_end = "</div>",
    .begin_instantiation = write_nothing,
    .unexecuted = write_unexecuted,
    .branches = write_branches,
    .decision = write_decision,
};
