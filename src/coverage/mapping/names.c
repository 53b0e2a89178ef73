#include "coverage/mapping/names.h"

#include <inttypes.h>

#include "instr/sections.h"
#include "symbol/guid.h"

struct search {
    struct pk_hashed_name *wanted;
    struct pk_index missing; /* Rows of `wanted`, by MD5. */
    size_t left;
    struct pk_arena *arena;
};

static void search_deinit(struct search *search) { pk_index_deinit(&search->missing); }

static struct pk_error *offer(struct search *search, struct pk_str name, uint64_t md5) {
    for (struct pk_lookup at = pk_index_lookup(&search->missing, md5); pk_lookup_next(&at);) {
        struct pk_hashed_name *const row = &search->wanted[at.row];
        if (row->md5 == md5 && !row->name.size) {
            PK_TRY(pk_arena_copy(search->arena, name, &row->name));
            search->left--;
        }
    }
    return NULL;
}

static struct pk_error *search_section(struct search *search, struct pk_cursor section) {
    PK_CLEANUP(pk_arena_deinit) struct pk_arena plain = {0};
    PK_AUTO_FREE struct pk_name_list names = {0};
    PK_TRY(pk_read_names(section, 1, &plain, &names));
    for (size_t i = 0; i < names.count && search->left; i++)
        PK_TRY(offer(search, names.items[i], pk_name_md5(names.items[i])));
    return NULL;
}

struct pk_error *pk_cov_find_names(const struct pk_cov_mapping *mapping,
                                   struct pk_hashed_name *wanted, size_t count,
                                   struct pk_arena *arena) {
    PK_CLEANUP(search_deinit) struct search search = {.wanted = wanted, .arena = arena};
    PK_TRY(pk_index_reserve(&search.missing, count));
    for (size_t i = 0; i < count; i++)
        if (!wanted[i].name.size)
            PK_TRY(pk_index_insert(&search.missing, wanted[i].md5, i));
    search.left = search.missing.count;
    for (size_t i = 0; i < mapping->name_sections.count && search.left; i++)
        PK_TRY(search_section(&search, mapping->name_sections.items[i]));
    for (size_t i = 0; i < count && search.left; i++)
        if (!wanted[i].name.size)
            return pk_error_new(PK_ERROR_MALFORMED, pk_in_file(mapping->path),
                                "use the binary as the linker wrote it, before it was stripped",
                                "the function whose name has the MD5 %016" PRIx64
                                " is not among the binary's names",
                                wanted[i].md5);
    return NULL;
}
