/*
 * Each thread of a merge keeps a tally for each module that it has met lately. The modules
 * themselves are made once and shared through a registry. A module that is seen only once is soon
 * let go, and there is a budget for the rest, so memory does not grow with the number of inputs.
 */
#ifndef PK_INSTR_MERGE_TALLY_CACHE_H
#define PK_INSTR_MERGE_TALLY_CACHE_H

#include <pthread.h>

#include "instr/formats/raw/tally.h"

struct pk_module_registry {
    pthread_mutex_t lock;
    struct pk_map modules; /* By fingerprint: a module in use, or zero for one that was let go. */
};

struct pk_cached_tally {
    struct pk_raw_tally tally;
    uint64_t origin; /* Of the first record that was added. The merge sets it. */
    struct pk_shared_module *shared;
    uint64_t last_used;
    bool was_seen_twice;
};

/* Zero it and set the first five fields. */
struct pk_tally_cache {
    struct pk_module_registry *registry;
    struct pk_raw_options options;
    size_t memory_budget;
    /* Takes a tally's sums before it is discarded. */
    struct pk_error *(*flush)(void *context, const struct pk_cached_tally *cached);
    void *context;

    PK_VECTOR(struct pk_cached_tally *) entries;
    PK_VECTOR(struct pk_cached_tally *) of_runs; /* For each run of the present file. */
    struct pk_map by_fingerprint;
    uint64_t files;
    bool has_grown;
};

/* A pk_find_module_fn, whose context is the cache. It adds to `of_runs`. */
PK_NODISCARD struct pk_error *pk_tally_cache_find(void *context, const struct pk_raw_part *part,
                                                  const struct pk_raw_module **module);

/* Ends the present file, and flushes the tallies that are not worth keeping. */
PK_NODISCARD struct pk_error *pk_tally_cache_end_file(struct pk_tally_cache *cache);

PK_NODISCARD struct pk_error *pk_tally_cache_flush(struct pk_tally_cache *cache);

void pk_tally_cache_deinit(struct pk_tally_cache *cache);

#endif
