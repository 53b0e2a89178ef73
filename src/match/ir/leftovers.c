#include "match/ir/leftovers.h"

#include <unistd.h>

/* The crate of a Rust library, from a module's name: CRATE.HASH-cgu.N. Else zero. */
static uint64_t library_key(const struct pk_ir_dump *dump) {
    struct pk_str stem, extension, crate, rest;
    if (!pk_str_split_last(dump->source, '.', &stem, &extension) || !pk_str_is(extension, "rs") ||
        !dump->modules.count || !pk_str_split(dump->modules.items[0].id, '.', &crate, &rest))
        return 0;
    /* Programs and tests have a main(), and nothing else uses them. */
    for (size_t i = 0; i < dump->symbols.count; i++)
        if (pk_str_is(dump->symbols.items[i].name, "main"))
            return 0;
    return pk_hash_name(crate);
}

/* Marks each dump that has a function which another dump names. */
static struct pk_error *find_used(const struct pk_ir_folder *folder, bool *is_used) {
    PK_CLEANUP(pk_map_deinit) struct pk_map definers = {0};
    for (size_t i = 0; i < folder->dumps.count; i++) {
        const struct pk_ir_dump *const dump = &folder->dumps.items[i];
        for (size_t j = 0; j < dump->symbols.count; j++) {
            const struct pk_ir_symbol *const symbol = &dump->symbols.items[j];
            if (symbol->is_strong && !pk_map_find(&definers, pk_hash_name(symbol->name)))
                PK_TRY(pk_map_insert(&definers, pk_hash_name(symbol->name), i));
        }
    }
    for (size_t i = 0; i < folder->dumps.count; i++) {
        const struct pk_ir_dump *const dump = &folder->dumps.items[i];
        for (size_t j = 0; j < dump->symbols.count; j++) {
            const uint64_t *const definer =
                pk_map_find(&definers, pk_hash_name(dump->symbols.items[j].name));
            if (definer && *definer != i)
                is_used[*definer] = true;
        }
    }
    return NULL;
}

static struct pk_error *drop_unused_builds(struct pk_ir_folder *folder, bool *has_dropped) {
    PK_AUTO_FREE bool *is_used = NULL;
    PK_TRY(pk_allocate(&is_used, folder->dumps.count));
    PK_CLEANUP(pk_map_deinit) struct pk_map builds = {0}, used = {0};
    size_t libraries = 0;
    for (size_t i = 0; i < folder->dumps.count; i++) {
        const uint64_t key = library_key(&folder->dumps.items[i]);
        libraries += key != 0;
        if (key)
            PK_TRY(pk_map_add(&builds, key, 1));
    }
    *has_dropped = false;
    if (builds.pairs.count == libraries)
        return NULL;
    PK_TRY(find_used(folder, is_used));
    for (size_t i = 0; i < folder->dumps.count; i++)
        if (is_used[i] && library_key(&folder->dumps.items[i]))
            PK_TRY(pk_map_add(&used, library_key(&folder->dumps.items[i]), 1));
    for (size_t i = 0; i < folder->dumps.count; i++) {
        if (is_used[i] || !pk_map_find(&used, library_key(&folder->dumps.items[i])))
            continue;
        pk_ir_dump_deinit(&folder->dumps.items[i]);
        *has_dropped = true;
    }
    return NULL;
}

/* A dump that is dropped may have been the only user of another. */
struct pk_error *pk_drop_replaced_crates(struct pk_ir_folder *folder) {
    for (bool has_dropped = true; has_dropped;)
        PK_TRY(drop_unused_builds(folder, &has_dropped));
    return NULL;
}

/* Every program has a main(), so that tells nothing. */
static uint64_t definition_key(const struct pk_ir_dump *dump, size_t function) {
    const struct pk_ir_symbol *const symbol =
        &dump->symbols.items[dump->functions.items[function].symbol];
    return symbol->is_strong && !pk_str_is(symbol->name, "main") ? pk_hash_name(symbol->name) : 0;
}

struct pk_error *pk_drop_moved_sources(struct pk_ir_folder *folder) {
    PK_CLEANUP(pk_map_deinit) struct pk_map current = {0};
    PK_AUTO_VECTOR(size_t) orphans = {0};
    for (size_t i = 0; i < folder->dumps.count; i++) {
        const struct pk_ir_dump *const dump = &folder->dumps.items[i];
        if (!dump->source.size)
            continue;
        if (access(dump->source.data, F_OK) != 0) {
            PK_TRY(pk_vector_push(&orphans, i));
            continue;
        }
        for (size_t j = 0; j < dump->functions.count; j++)
            if (definition_key(dump, j))
                PK_TRY(pk_map_add(&current, definition_key(dump, j), 1));
    }
    for (size_t i = 0; i < orphans.count; i++) {
        struct pk_ir_dump *const dump = &folder->dumps.items[orphans.items[i]];
        for (size_t j = 0; j < dump->functions.count; j++)
            if (pk_map_find(&current, definition_key(dump, j)))
                pk_ir_dump_deinit(dump);
    }
    return NULL;
}
