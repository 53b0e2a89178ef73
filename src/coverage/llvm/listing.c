#include "coverage/llvm/listing.h"

#include <errno.h>

#include "base/parallel.h"
#include "coverage/mapping/path.h"

size_t pk_llvm_shared_folder(const struct pk_llvm_row *rows, size_t count) {
    size_t shared = rows[0].path.size;
    for (size_t i = 1; i < count; i++) {
        size_t same = 0;
        while (same < shared && same < rows[i].path.size &&
               rows[i].path.data[same] == rows[0].path.data[same])
            same++;
        shared = same;
    }
    while (shared && rows[0].path.data[shared - 1] != '/')
        shared--;
    return shared;
}

struct tallying {
    const struct pk_llvm_coverage *coverage;
    const bool *is_shown;
    struct pk_llvm_row *rows;
};

static struct pk_error *fill_row(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct tallying *const tallying = context;
    const struct pk_llvm_file *const file = pk_llvm_chosen_file(tallying->coverage, task);
    tallying->rows[task].path = file->path;
    return pk_llvm_tally_file(tallying->coverage, file, tallying->is_shown,
                              &tallying->rows[task].tally);
}

struct pk_error *pk_llvm_list_files(struct pk_llvm_listing *listing,
                                    const struct pk_llvm_coverage *coverage, const bool *is_shown) {
    const size_t count = coverage->chosen.count;
    PK_TRY(pk_vector_extend(&listing->rows, count));
    PK_TRY(pk_parallel_for(coverage->job->threads, count, fill_row,
                           &(struct tallying){coverage, is_shown, listing->rows.items}));
    for (size_t i = 0; i < count; i++)
        pk_llvm_add_tally(&listing->total, &listing->rows.items[i].tally);
    listing->shared_size = count > 1 ? pk_llvm_shared_folder(listing->rows.items, count) : 0;
    listing->hides_empty_files = is_shown != NULL;
    listing->total_name = pk_str_of("TOTAL");
    return NULL;
}

void pk_llvm_write_shown_path(struct pk_writer *out, struct pk_str path) {
    if (!path.size || (!memchr(path.data, '/', path.size) && !memchr(path.data, '\\', path.size))) {
        pk_write_str(out, path);
        return;
    }
    PK_CLEANUP(pk_arena_deinit) struct pk_arena arena = {0};
    struct pk_str clean = {0};
    struct pk_error *const error = pk_path_join(&arena, (struct pk_str){0}, path, &clean);
    if (error)
        out->failure = ENOMEM;
    pk_error_free(error);
    for (size_t i = 0; i < clean.size; i++)
        pk_write_char(out, clean.data[i] == '\\' ? (char)'/' : clean.data[i]);
    if (clean.size > 1 && path.data[path.size - 1] == '/')
        pk_write_char(out, '/');
}

void pk_llvm_listing_deinit(struct pk_llvm_listing *listing) { pk_vector_deinit(&listing->rows); }
