/*
 * Each thread of a merge keeps a tally for each module that it has met lately. The modules
 * themselves are made once, bound to the rows of the sum, and shared through a registry. Those that
 * were seen only once have a small budget and the rest a large one, so memory does not grow with
 * the number of inputs.
 */
#ifndef PK_INSTR_MERGE_TALLY_CACHE_H
#define PK_INSTR_MERGE_TALLY_CACHE_H

#include <pthread.h>

#include "instr/formats/raw/tally.h"
#include "instr/merge/sum.h"

struct pk_module_registry {
    pthread_mutex_t lock;
    pthread_cond_t has_made_one;
    struct pk_map modules; /* By fingerprint: a module in use, or zero for one that was let go. */
};

struct pk_cached_tally {
    struct pk_raw_tally tally;
    uint64_t origin; /* Of the earliest record that was added. The merge sets it. */
    struct pk_shared_module *shared;
    uint64_t last_used;
    bool was_seen_twice;
};

/* Zero it and set the first four fields. */
struct pk_tally_cache {
    struct pk_instr_sum *sum; /* It takes a tally's counts before that is discarded. */
    struct pk_module_registry *registry;
    struct pk_raw_options options;
    size_t memory_budget;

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
