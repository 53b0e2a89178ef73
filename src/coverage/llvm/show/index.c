#include "coverage/llvm/show/index.h"

#include "coverage/llvm/color.h"
#include "coverage/llvm/show/html.h"
#include "coverage/llvm/show/html_index.h"
#include "coverage/llvm/table.h"

struct indexer {
    const struct pk_llvm_look *look;
    bool is_html, is_filtered;
    struct pk_llvm_table table;
    struct pk_llvm_trail trail;
};

static void indexer_deinit(struct indexer *indexer) { pk_vector_deinit(&indexer->trail); }

static struct pk_error *write_listing(struct indexer *indexer, struct pk_llvm_page *page,
                                      const struct pk_llvm_listing *listing) {
    struct pk_writer *const out = &page->output.writer;
    if (indexer->is_html) {
        PK_TRY(pk_llvm_write_html_index(page, indexer->look, listing, &indexer->trail));
    } else {
        const enum pk_llvm_color color =
            indexer->look->job->has_color ? PK_LLVM_CYAN : PK_LLVM_PLAIN;
        pk_llvm_write_file_table(&indexer->table, listing, out);
        pk_llvm_begin_color(out, color);
        pk_write_format(out, "\n%s", indexer->look->options->generator);
        pk_llvm_end_color(out, color);
    }
    return pk_output_commit(&page->output);
}

static struct pk_error *write_top_index(struct indexer *indexer,
                                        const struct pk_llvm_listing *listing) {
    PK_CLEANUP(pk_llvm_page_close) struct pk_llvm_page page = {0};
    PK_TRY(pk_llvm_open_page(&page, indexer->look,
                             pk_str_of(indexer->is_html ? "index.html" : "index.txt")));
    if (!indexer->is_html || !indexer->trail.count)
        return write_listing(indexer, &page, listing);
    PK_TRY(pk_llvm_write_html_redirection(&page, indexer->look, listing->total_name));
    return pk_output_commit(&page.output);
}

/* The name that follows the first `start` bytes. `*is_folder` tells whether more follows it. */
static struct pk_str name_after(const struct pk_llvm_row *row, size_t start, bool *is_folder) {
    struct pk_str name, rest;
    *is_folder = pk_str_split(pk_str_skip(row->path, start), '/', &name, &rest);
    return name;
}

/* Folders first, and each kind by name. */
static int compare_entries(const void *first, const void *second, void *start) {
    bool is_folder[2];
    const struct pk_str a = name_after(first, *(const size_t *)start, &is_folder[0]);
    const struct pk_str b = name_after(second, *(const size_t *)start, &is_folder[1]);
    return is_folder[0] != is_folder[1] ? is_folder[1] - is_folder[0] : pk_str_compare(a, b);
}

/*
 * Writes the index of the folder that the files share, after those below it, and gives its row.
 * A folder with one file has no index. It recurses once for each folder of a path, at most.
 */
static struct pk_error *index_folder(struct indexer *indexer, struct pk_llvm_row *files,
                                     size_t count, struct pk_llvm_row *folder) {
    enum { MOST_LEVELS = 1024 };
    size_t shared = pk_llvm_shared_folder(files, count);
    if (indexer->trail.count == MOST_LEVELS)
        return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "leave out --show-directory-coverage",
                            "source folders nest more than %d deep", MOST_LEVELS);
    PK_CLEANUP(pk_llvm_listing_deinit)
    struct pk_llvm_listing listing = {.shared_size = shared,
                                      .total_name = {files[0].path.data, shared},
                                      .hides_empty_files = indexer->is_filtered};
    PK_TRY(pk_vector_push(&indexer->trail, shared));
    qsort_r(files, count, sizeof *files, compare_entries, &shared);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && !compare_entries(&files[start], &files[end], &shared))
            end++;
        struct pk_llvm_row row = files[start];
        if (end - start > 1)
            PK_TRY(index_folder(indexer, files + start, end - start, &row));
        PK_TRY(pk_vector_push(&listing.rows, row));
        pk_llvm_add_tally(&listing.total, &row.tally);
    }
    PK_CLEANUP(pk_llvm_page_close) struct pk_llvm_page page = {0};
    PK_TRY(pk_llvm_open_source_page(&page, indexer->look, listing.total_name));
    PK_TRY(write_listing(indexer, &page, &listing));
    if (indexer->trail.count == 1)
        PK_TRY(write_top_index(indexer, &listing));
    indexer->trail.count--;
    *folder = (struct pk_llvm_row){listing.total_name, listing.total};
    return NULL;
}

static struct pk_error *write_asset(const struct pk_llvm_look *look, const char *name,
                                    struct pk_bytes bytes) {
    PK_CLEANUP(pk_llvm_page_close) struct pk_llvm_page page = {0};
    PK_TRY(pk_llvm_open_page(&page, look, pk_str_of(name)));
    pk_write(&page.output.writer, bytes.data, bytes.size);
    return pk_output_commit(&page.output);
}

struct pk_error *pk_llvm_write_indexes(const struct pk_llvm_coverage *coverage,
                                       const struct pk_llvm_look *look, const bool *is_shown) {
    PK_CLEANUP(indexer_deinit)
    struct indexer indexer = {.look = look,
                              .is_html = look->job->format == PK_LLVM_HTML,
                              .is_filtered = is_shown != NULL,
                              .table = {look->job}};
    if (indexer.is_html) {
        PK_TRY(write_asset(look, PK_LLVM_STYLE_FILE, pk_llvm_style_sheet));
        PK_TRY(write_asset(look, PK_LLVM_SCRIPT_FILE, pk_llvm_script));
    }
    PK_CLEANUP(pk_llvm_listing_deinit) struct pk_llvm_listing listing = {0};
    PK_TRY(pk_llvm_list_files(&listing, coverage, is_shown));
    if (!look->options->has_index_per_folder || listing.rows.count < 2)
        return write_top_index(&indexer, &listing);
    struct pk_llvm_row top;
    return index_folder(&indexer, listing.rows.items, listing.rows.count, &top);
}
