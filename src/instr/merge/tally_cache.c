#include "instr/merge/tally_cache.h"

enum { MOST_TALLIES = 4096 };

/* For modules seen once. A process may write a file for each of its modules, before any repeats. */
enum { NEWCOMERS_BUDGET = 4 << 20 };

struct pk_shared_module {
    struct pk_raw_module module;
    struct pk_row_placements placements;
    uint64_t fingerprint;
    /* These are guarded by the registry's lock. */
    size_t users;
    bool is_made;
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
        pk_vector_deinit(&shared->placements);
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

/* Finds the module, waiting if another thread is making it, or registers an unmade one. */
static struct pk_error *claim(struct pk_module_registry *registry, uint64_t fingerprint,
                              struct pk_cached_tally *cached) {
    for (const uint64_t *registered; (registered = pk_map_find(&registry->modules, fingerprint));) {
        struct pk_shared_module *const shared = (struct pk_shared_module *)(uintptr_t)*registered;
        cached->was_seen_twice = true;
        if (!shared)
            break;
        if (shared->is_made) {
            shared->users++;
            cached->shared = shared;
            return NULL;
        }
        pthread_cond_wait(&registry->has_made_one, &registry->lock);
    }
    PK_AUTO_FREE struct pk_shared_module *unmade = NULL;
    PK_TRY(pk_allocate(&unmade, 1));
    *unmade = (struct pk_shared_module){.fingerprint = fingerprint, .users = 1};
    PK_TRY(set(&registry->modules, fingerprint, unmade));
    cached->shared = PK_TAKE(unmade);
    return NULL;
}

static struct pk_error *make(const struct pk_tally_cache *cache, const struct pk_raw_part *part,
                             struct pk_shared_module *shared) {
    struct pk_raw_module *const module = &shared->module;
    PK_TRY(pk_raw_module_init(module, part, &cache->options));
    return pk_sum_rows_bind(&cache->sum->rows, &module->shape, &module->names,
                            cache->options.threads, &shared->placements);
}

/* Sets `cached->shared` to another thread's module if there is one, and else to a new one. */
static struct pk_error *acquire(const struct pk_tally_cache *cache, const struct pk_raw_part *part,
                                uint64_t fingerprint, struct pk_cached_tally *cached) {
    struct pk_module_registry *const registry = cache->registry;
    pthread_mutex_lock(&registry->lock);
    struct pk_error *error = claim(registry, fingerprint, cached);
    pthread_mutex_unlock(&registry->lock);
    if (error || cached->shared->is_made)
        return error;

    error = make(cache, part, cached->shared);
    if (error) {
        release(registry, cached->shared);
    } else {
        pthread_mutex_lock(&registry->lock);
        cached->shared->is_made = true;
        pthread_mutex_unlock(&registry->lock);
    }
    pthread_cond_broadcast(&registry->has_made_one);
    return error;
}

struct pk_error *pk_tally_cache_find(void *context, const struct pk_raw_part *part,
                                     const struct pk_raw_module **module) {
    struct pk_tally_cache *const cache = context;
    const uint64_t fingerprint = part->fingerprint.module;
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

static struct pk_error *flush(const struct pk_tally_cache *cache,
                              const struct pk_cached_tally *cached) {
    if (!cached->tally.runs)
        return NULL;
    PK_CLEANUP(pk_raw_tally_view_deinit) struct pk_instr_profile sums = {0};
    PK_TRY(pk_raw_tally_view(&cached->tally, &sums));
    const struct pk_addend addend = {&sums, .weight = 1, .origin = cached->origin,
                                     .is_sum = cached->tally.runs > 1,
                                     .threads = cache->options.threads};
    return pk_instr_sum_add_placed(cache->sum, &addend, &cached->shared->placements);
}

static struct pk_error *evict(struct pk_tally_cache *cache, size_t number) {
    struct pk_cached_tally *const cached = cache->entries.items[number];
    PK_TRY(flush(cache, cached));
    cache->entries.items[number] = cache->entries.items[--cache->entries.count];
    discard(cache, cached);
    return NULL;
}

static int by_last_use(const void *left, const void *right) {
    const struct pk_cached_tally *const *const a = left, *const *const b = right;
    return pk_compare((*a)->last_used, (*b)->last_used);
}

struct pk_error *pk_tally_cache_end_file(struct pk_tally_cache *cache) {
    const uint64_t present = cache->files++;
    cache->of_runs.count = 0;
    if (!cache->has_grown)
        return NULL;
    cache->has_grown = false;

    qsort((void *)cache->entries.items, cache->entries.count, sizeof *cache->entries.items,
          by_last_use);
    size_t kept = 0, memory = 0, newcomers_memory = 0;
    for (size_t i = cache->entries.count; i-- > 0;) {
        const struct pk_cached_tally *const cached = cache->entries.items[i];
        const size_t size = pk_raw_module_memory(cached->tally.module);
        const bool fits = kept < MOST_TALLIES && memory + size <= cache->memory_budget &&
                          (cached->was_seen_twice || newcomers_memory + size <= NEWCOMERS_BUDGET);
        if (fits || cached->last_used == present) {
            kept++;
            memory += size;
            newcomers_memory += cached->was_seen_twice ? 0 : size;
        } else {
            PK_TRY(evict(cache, i));
        }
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
