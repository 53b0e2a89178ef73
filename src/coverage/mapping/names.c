#include "coverage/mapping/names.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/parallel.h"
#include "base/sort.h"
#include "instr/sections.h"
#include "symbol/many_guids.h"

struct search {
    struct pk_hashed_name *wanted;
    struct pk_index missing;            /* Rows of `wanted`, by MD5. */
    PK_VECTOR(struct pk_cursor) chunks; /* Each unit's names are compressed on their own. */
    atomic_size_t left;
    pthread_mutex_t lock; /* For the wanted names and their arena. */
    struct pk_arena *arena;
};

static void search_deinit(struct search *search) {
    pk_index_deinit(&search->missing);
    pk_vector_deinit(&search->chunks);
}

static struct pk_error *list_chunks(struct search *search, struct pk_cursor section) {
    while (pk_cursor_left(&section)) {
        struct pk_cursor chunk = section;
        const uint64_t size = pk_read_uleb128(&section);
        const uint64_t compressed_size = pk_read_uleb128(&section);
        pk_read_bytes(&section, compressed_size ? compressed_size : size);
        PK_TRY(pk_cursor_check(&section, "the names"));
        while (pk_cursor_left(&section) && !*section.next)
            section.next++;
        chunk.end = section.next;
        PK_TRY(pk_vector_push(&search->chunks, chunk));
    }
    return NULL;
}

/* Each match is a row of `wanted` and the number of its name. */
static struct pk_error *keep_matches(struct search *search, const struct pk_name_list *names,
                                     const struct pk_pair *matches, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct pk_str *const name = &search->wanted[matches[i].key].name;
        if (!name->size) {
            PK_TRY(pk_arena_copy(search->arena, names->items[matches[i].value], name));
            atomic_fetch_sub(&search->left, 1);
        }
    }
    return NULL;
}

static struct pk_error *search_chunk(void *context, size_t task, unsigned worker) {
    (void)worker;
    struct search *const search = context;
    if (!atomic_load(&search->left))
        return NULL;
    PK_CLEANUP(pk_arena_deinit) struct pk_arena plain = {0};
    PK_AUTO_FREE struct pk_name_list names = {0};
    PK_AUTO_VECTOR(struct pk_pair) matches = {0};
    PK_TRY(pk_read_names(search->chunks.items[task], 1, &plain, &names));
    PK_AUTO_FREE uint64_t *md5s = NULL;
    PK_TRY(pk_allocate(&md5s, names.count));
    pk_names_md5(names.items, names.count, md5s);
    for (size_t i = 0; i < names.count; i++) {
        const uint64_t md5 = md5s[i];
        for (struct pk_lookup at = pk_index_lookup(&search->missing, md5); pk_lookup_next(&at);)
            if (search->wanted[at.row].md5 == md5)
                PK_TRY(pk_vector_push(&matches, (struct pk_pair){at.row, i}));
    }
    pthread_mutex_lock(&search->lock);
    struct pk_error *const error = keep_matches(search, &names, matches.items, matches.count);
    pthread_mutex_unlock(&search->lock);
    return error;
}

struct pk_error *pk_cov_find_names_on(uint64_t threads, const struct pk_cov_mapping *mapping,
                                      struct pk_hashed_name *wanted, size_t count,
                                      struct pk_arena *arena) {
    PK_CLEANUP(search_deinit)
    struct search search = {.wanted = wanted, .lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena};
    PK_TRY(pk_index_reserve(&search.missing, count));
    for (size_t i = 0; i < count; i++)
        if (!wanted[i].name.size)
            PK_TRY(pk_index_insert(&search.missing, wanted[i].md5, i));
    if (!search.missing.count)
        return NULL;
    atomic_init(&search.left, search.missing.count);
    for (size_t i = 0; i < mapping->name_sections.count; i++)
        PK_TRY(list_chunks(&search, mapping->name_sections.items[i]));
    struct pk_error *const error =
        pk_parallel_for(threads, search.chunks.count, search_chunk, &search);
    /* Whether a chunk past the last wanted name was read depends on the threads. */
    if (!atomic_load(&search.left)) {
        pk_error_free(error);
        return NULL;
    }
    PK_TRY(error);
    while (wanted->name.size)
        wanted++;
    return pk_error_new(PK_ERROR_MALFORMED, pk_in_file(mapping->path),
                        "use the binary as the linker wrote it, before it was stripped",
                        "the function whose name has the MD5 %016" PRIx64
                        " is not among the binary's names",
                        wanted->md5);
}
