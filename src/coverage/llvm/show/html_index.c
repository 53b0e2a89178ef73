#include "coverage/llvm/show/html_index.h"

#include <ctype.h>
#include <inttypes.h>

#include "coverage/llvm/show/html.h"

static const struct {
    enum pk_llvm_measure measure;
    const char *title;
} columns[] = {
    {PK_LLVM_FUNCTIONS, "Function Coverage"}, {PK_LLVM_INSTANTIATIONS, "Instantiation Coverage"},
    {PK_LLVM_LINES, "Line Coverage"},         {PK_LLVM_REGIONS, "Region Coverage"},
    {PK_LLVM_BRANCHES, "Branch Coverage"},    {PK_LLVM_CONDITIONS, "MC/DC"},
};

struct index {
    struct pk_llvm_pen pen;
    struct pk_llvm_page *page;
    const struct pk_llvm_listing *listing;
    const struct pk_llvm_trail *trail;
};

/* No file's name can then pass for a scheme, a query or a fragment. */
static void write_url(struct pk_writer *out, struct pk_str path) {
    for (size_t i = 0; i < path.size; i++) {
        const unsigned char c = (unsigned char)path.data[i];
        if (c && c < 0x80 && (isalnum(c) || strchr("/.-_+~@=,", c)))
            pk_write_u8(out, c);
        else
            pk_write_format(out, "%%%02X", c);
    }
}

/* How many folders lie between the top and the page of `source`. */
static struct pk_error *find_page(const struct index *index, struct pk_str source,
                                  struct pk_str *name, size_t *depth) {
    PK_TRY(pk_llvm_page_name(index->pen.look, source, &index->page->arena, name));
    *depth = 0;
    for (size_t i = 0; i < name->size; i++)
        *depth += name->data[i] == '/';
    return NULL;
}

static struct pk_error *write_link(const struct index *index, const struct pk_llvm_row *row) {
    struct pk_str target, above, shown = pk_str_skip(row->path, index->listing->shared_size);
    size_t depth;
    PK_TRY(find_page(index, row->path, &target, &depth));
    for (size_t i = 0; i < index->page->depth; i++)
        pk_str_split(target, '/', &above, &target);
    pk_write_text(index->pen.out, "<td><pre><a href='");
    write_url(index->pen.out, target);
    pk_write_text(index->pen.out, "'>");
    pk_llvm_write_escaped_path(&index->pen, pk_str_skip(shown, pk_str_starts_with(shown, "/")));
    pk_write_text(index->pen.out, "</a></pre></td>");
    return NULL;
}

static const char *color_of(const struct pk_llvm_look *look, double percent) {
    if (percent >= look->good_percent)
        return "green";
    return percent < look->poor_percent ? "red" : "yellow";
}

static void write_figures(const struct pk_llvm_pen *pen, const struct pk_llvm_tally *tally) {
    for (size_t i = 0; i < PK_COUNT_OF(columns); i++) {
        const enum pk_llvm_measure measure = columns[i].measure;
        if (!pk_llvm_has_column(pen->look->job->columns, measure))
            continue;
        /* llvm-cov holds it in single precision, which can change the last digit. */
        const double percent = (float)pk_llvm_percent_of(tally, measure);
        if (tally->total[measure])
            pk_write_format(pen->out, "<td class='column-entry-%s'><pre>%7.2f%%",
                            color_of(pen->look, percent), percent);
        else
            pk_write_text(pen->out, "<td class='column-entry-gray'><pre>-");
        pk_write_format(pen->out, " (%" PRIu64 "/%" PRIu64 ")</pre></td>", tally->covered[measure],
                        tally->total[measure]);
    }
    pk_write_text(pen->out, "</tr>");
}

static struct pk_error *write_trail(const struct index *index) {
    const struct pk_llvm_trail *const trail = index->trail;
    const char *const path = index->listing->total_name.data;
    struct pk_writer *const out = index->pen.out;
    for (size_t i = 0, start = 0; i < trail->count; start = trail->items[i++]) {
        const size_t end = trail->items[i];
        struct pk_str name;
        size_t depth;
        PK_TRY(find_page(index, (struct pk_str){path, end}, &name, &depth));
        pk_write_text(out, i ? "<a href='" : " (<a href='");
        pk_llvm_write_way_up(out, index->page->depth > depth ? index->page->depth - depth : 0);
        pk_write_text(out, i + 1 == trail->count ? "./index.html'>" : "index.html'>");
        if (end)
            pk_llvm_write_escaped_path(&index->pen,
                                       (struct pk_str){path + start, end - start - (end > 1)});
        pk_write_text(out, end ? "</a>/" : ".</a>/");
    }
    pk_write_text(out, trail->count ? ")" : "");
    return NULL;
}

static struct pk_error *write_table(const struct index *index) {
    const struct pk_llvm_listing *const listing = index->listing;
    struct pk_writer *const out = index->pen.out;
    pk_write_text(out,
                  "<div class='centered'><table><tr><td class='column-entry-bold'>Filename</td>");
    for (size_t i = 0; i < PK_COUNT_OF(columns); i++)
        if (pk_llvm_has_column(index->pen.look->job->columns, columns[i].measure))
            pk_write_format(out, "<td class='column-entry-bold'>%s</td>", columns[i].title);
    pk_write_text(out, "</tr>");
    for (size_t i = 0; i < listing->rows.count; i++) {
        if (pk_llvm_row_is_empty(&listing->rows.items[i]))
            continue;
        pk_write_text(out, "<tr class='light-row'>");
        PK_TRY(write_link(index, &listing->rows.items[i]));
        write_figures(&index->pen, &listing->rows.items[i].tally);
    }
    pk_write_format(out, "<tr class='light-row%s'><td><pre>Totals</pre></td>",
                    index->trail->count ? "" : "-bold");
    write_figures(&index->pen, &listing->total);
    pk_write_text(out, "</table></div>");
    return NULL;
}

static struct pk_error *write_empty_files(const struct index *index) {
    const struct pk_llvm_listing *const listing = index->listing;
    struct pk_writer *const out = index->pen.out;
    bool has_any = false;
    for (size_t i = 0; i < listing->rows.count && !listing->hides_empty_files; i++) {
        if (!pk_llvm_row_is_empty(&listing->rows.items[i]))
            continue;
        if (!has_any)
            pk_write_text(out, "<p>These files have no functions of their own, only macros or "
                               "included code.</p><div class='centered'><table>");
        has_any = true;
        pk_write_text(out, "<tr class='light-row'>");
        PK_TRY(write_link(index, &listing->rows.items[i]));
        pk_write_text(out, "</tr>\n");
    }
    pk_write_text(out, has_any ? "</table></div>" : "");
    return NULL;
}

struct pk_error *pk_llvm_write_html_index(struct pk_llvm_page *page,
                                          const struct pk_llvm_look *look,
                                          const struct pk_llvm_listing *listing,
                                          const struct pk_llvm_trail *trail) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    struct pk_writer *const out = &page->output.writer;
    const struct index index = {{look, out, &scratch}, page, listing, trail};
    look->style->begin_page(&index.pen, page->depth);
    pk_llvm_write_element(&index.pen, "h1", look->options->title);
    pk_write_text(out, "<h2>Coverage Report");
    PK_TRY(write_trail(&index));
    pk_write_text(out, "</h2>");
    pk_llvm_write_element(&index.pen, "h4", look->created);
    pk_write_text(out, "<p>A function, line or region is covered if it ran. Each outcome of a "
                       "condition counts as a branch.</p>");
    PK_TRY(write_table(&index));
    PK_TRY(write_empty_files(&index));
    pk_llvm_write_element(&index.pen, "h5", look->options->generator);
    pk_write_text(out, look->style->page_end);
    return pk_writer_flush(&scratch);
}

struct pk_error *pk_llvm_write_html_redirection(struct pk_llvm_page *page,
                                                const struct pk_llvm_look *look,
                                                struct pk_str folder) {
    struct pk_str target;
    PK_TRY(pk_llvm_page_name(look, folder, &page->arena, &target));
    pk_write_text(&page->output.writer,
                  "<!doctype html><html><head><meta http-equiv=\"Refresh\" content=\"0; url='");
    write_url(&page->output.writer, target);
    pk_write_text(&page->output.writer, "'\"></head><body></body></html>");
    return NULL;
}
