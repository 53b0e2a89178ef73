#include "instr/merge/tally_cache.h"

enum { MOST_TALLIES = 4096 };

struct pk_shared_module {
    struct pk_raw_module module;
    uint64_t fingerprint;
    size_t users; /* Guarded by the registry's lock. */
};

static void release(struct pk_module_registry *registry, struct pk_shared_module *shared) {
    pthread_mutex_lock(&registry->lock);
    const bool is_unused = --shared->users == 0;
    uint64_t *const registered = pk_map_find(&registry->modules, shared->fingerprint);
    if (is_unused && registered && *registered == (uintptr_t)shared)
        *registered = 0;
    pthread_mutex_unlock(&registry->lock);
    if (is_unused) {
        pk_raw_module_deinit(&shared->module);
        free(shared);
    }
}

static struct pk_error *set(struct pk_map *map, uint64_t fingerprint, const void *pointer) {
    uint64_t *const value = pk_map_find(map, fingerprint);
    if (!value)
        return pk_map_insert(map, fingerprint, (uintptr_t)pointer);
    *value = (uintptr_t)pointer;
    return NULL;
}

/* Sets `cached->shared` to another thread's module if there is one, and else to a new one. */
static struct pk_error *acquire(const struct pk_tally_cache *cache, const struct pk_raw_part *part,
                                uint64_t fingerprint, struct pk_cached_tally *cached) {
    struct pk_module_registry *const registry = cache->registry;
    pthread_mutex_lock(&registry->lock);
    const uint64_t *const registered = pk_map_find(&registry->modules, fingerprint);
    struct pk_shared_module *shared =
        registered ? (struct pk_shared_module *)(uintptr_t)*registered : NULL;
    if (shared)
        shared->users++;
    pthread_mutex_unlock(&registry->lock);
    cached->was_seen_twice = registered != NULL;
    cached->shared = shared;
    if (shared)
        return NULL;

    PK_TRY(pk_allocate(&shared, 1));
    shared->fingerprint = fingerprint;
    shared->users = 1;
    struct pk_error *error = pk_raw_module_init(&shared->module, part, &cache->options);
    if (!error) {
        pthread_mutex_lock(&registry->lock);
        error = set(&registry->modules, fingerprint, shared);
        pthread_mutex_unlock(&registry->lock);
    }
    if (error)
        release(registry, shared);
    else
        cached->shared = shared;
    return error;
}

struct pk_error *pk_tally_cache_find(void *context, const struct pk_raw_part *part,
                                     const struct pk_raw_module **module) {
    struct pk_tally_cache *const cache = context;
    const uint64_t fingerprint = pk_raw_module_fingerprint(part);
    const uint64_t *const found = pk_map_find(&cache->by_fingerprint, fingerprint);
    struct pk_cached_tally *cached = found ? (struct pk_cached_tally *)(uintptr_t)*found : NULL;
    if (cached) {
        cached->was_seen_twice = true;
    } else {
        PK_TRY(pk_vector_reserve(&cache->entries, 1));
        PK_AUTO_FREE struct pk_cached_tally *fresh = NULL;
        PK_TRY(pk_allocate(&fresh, 1));
        PK_TRY(acquire(cache, part, fingerprint, fresh));
        fresh->tally.module = &fresh->shared->module;
        cached = cache->entries.items[cache->entries.count++] = PK_TAKE(fresh);
        cache->has_grown = true;
        PK_TRY(set(&cache->by_fingerprint, fingerprint, cached));
    }
    cached->last_used = cache->files;
    *module = cached->tally.module;
    return pk_vector_push(&cache->of_runs, cached);
}

static void discard(struct pk_tally_cache *cache, struct pk_cached_tally *cached) {
    uint64_t *const found = pk_map_find(&cache->by_fingerprint, cached->shared->fingerprint);
    if (found)
        *found = 0;
    pk_raw_tally_deinit(&cached->tally);
    release(cache->registry, cached->shared);
    free(cached);
}

static struct pk_error *evict(struct pk_tally_cache *cache, size_t number) {
    struct pk_cached_tally *const cached = cache->entries.items[number];
    PK_TRY(cache->flush(cache->context, cached));
    cache->entries.items[number] = cache->entries.items[--cache->entries.count];
    discard(cache, cached);
    return NULL;
}

static int by_latest_use(const void *left, const void *right) {
    const struct pk_cached_tally *const *const a = left, *const *const b = right;
    return pk_compare((*b)->last_used, (*a)->last_used);
}

struct pk_error *pk_tally_cache_end_file(struct pk_tally_cache *cache) {
    const uint64_t present = cache->files++;
    cache->of_runs.count = 0;
    if (!cache->has_grown)
        return NULL;
    cache->has_grown = false;

    size_t memory = 0;
    for (size_t i = cache->entries.count; i-- > 0;) {
        const struct pk_cached_tally *const cached = cache->entries.items[i];
        if (!cached->was_seen_twice && cached->last_used != present)
            PK_TRY(evict(cache, i));
        else
            memory += pk_raw_module_memory(cached->tally.module);
    }
    if (memory <= cache->memory_budget && cache->entries.count <= MOST_TALLIES)
        return NULL;
    qsort((void *)cache->entries.items, cache->entries.count, sizeof *cache->entries.items,
          by_latest_use);
    while (memory > cache->memory_budget || cache->entries.count > MOST_TALLIES) {
        const struct pk_cached_tally *const oldest = cache->entries.items[cache->entries.count - 1];
        if (oldest->last_used == present)
            break;
        memory -= pk_raw_module_memory(oldest->tally.module);
        PK_TRY(evict(cache, cache->entries.count - 1));
    }
    return NULL;
}

struct pk_error *pk_tally_cache_flush(struct pk_tally_cache *cache) {
    while (cache->entries.count)
        PK_TRY(evict(cache, cache->entries.count - 1));
    return NULL;
}

void pk_tally_cache_deinit(struct pk_tally_cache *cache) {
    for (size_t i = 0; i < cache->entries.count; i++)
        discard(cache, cache->entries.items[i]);
    pk_vector_deinit(&cache->entries);
    pk_vector_deinit(&cache->of_runs);
    pk_map_deinit(&cache->by_fingerprint);
}
