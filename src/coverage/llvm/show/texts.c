#include "coverage/llvm/show/texts.h"

#include <errno.h>

/* Source is shown as it is, whatever its encoding, because columns count its bytes. */
static struct pk_error *split_lines(struct pk_llvm_text *text) {
    for (struct pk_str line, rest = pk_bytes_as_str(text->file.bytes); rest.size;) {
        const bool has_ending = pk_str_split(rest, '\n', &line, &rest);
        line.size -= has_ending && line.size && line.data[line.size - 1] == '\r';
        PK_TRY(pk_vector_push(&text->lines, line));
    }
    return NULL;
}

static struct pk_error *load(struct pk_llvm_texts *texts, const char *path, uint32_t file,
                             struct pk_llvm_text **loaded) {
    PK_AUTO_FREE struct pk_llvm_text *text = NULL;
    PK_TRY(pk_allocate(&text, 1));
    /* A source of this name is a file, and not standard input. */
    struct pk_error *const error = pk_file_read(&text->file, strcmp(path, "-") ? path : "./-");
    if (error && error->code == PK_ERROR_NO_MEMORY)
        return error;
    if (error) {
        const int cause = error->errno_value ? error->errno_value : EIO;
        pk_error_free(error);
        return pk_vector_push(&texts->unreadable, (struct pk_pair){file, (uint64_t)cause});
    }
    *loaded = PK_TAKE(text);
    texts->size += (*loaded)->file.bytes.size;
    return split_lines(*loaded);
}

struct pk_error *pk_llvm_find_text(struct pk_llvm_texts *texts,
                                   const struct pk_llvm_coverage *coverage, uint32_t file,
                                   const struct pk_llvm_text **text) {
    const uint64_t *const known = pk_map_find(&texts->places, file);
    const size_t place = known ? *known : texts->loaded.count;
    if (place == texts->loaded.count) {
        PK_TRY(pk_vector_push(&texts->loaded, NULL));
        PK_TRY(pk_map_insert(&texts->places, file, place));
        PK_TRY(
            load(texts, coverage->files[file].local_path.data, file, &texts->loaded.items[place]));
    }
    *text = texts->loaded.items[place];
    return NULL;
}

static void forget(struct pk_llvm_texts *texts) {
    for (size_t i = 0; i < texts->loaded.count; i++) {
        struct pk_llvm_text *const text = texts->loaded.items[i];
        if (text) {
            pk_file_close(&text->file);
            pk_vector_deinit(&text->lines);
            free(text);
        }
    }
    pk_vector_deinit(&texts->loaded);
    pk_map_deinit(&texts->places);
    texts->size = 0;
}

void pk_llvm_trim_texts(struct pk_llvm_texts *texts) {
    enum { MOST_KEPT_BYTES = 2 << 20 }; /* Enough for the headers that define common macros. */
    if (texts->size > MOST_KEPT_BYTES)
        forget(texts);
}

void pk_llvm_texts_deinit(struct pk_llvm_texts *texts) {
    forget(texts);
    pk_vector_deinit(&texts->unreadable);
}
