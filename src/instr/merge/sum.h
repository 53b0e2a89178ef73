/*
 * The running total of a merge. Its state does not depend on the order of additions: sums saturate,
 * nothing is cut, and records that conflict are all kept, each with the place where it was first
 * seen. merge/finish.h settles the conflicts.
 */
#ifndef PK_INSTR_MERGE_SUM_H
#define PK_INSTR_MERGE_SUM_H

#include <pthread.h>

#include "base/interner.h"
#include "instr/value_table.h"

/* Orders records as a merge on one thread would meet them. */
static inline uint64_t pk_origin(size_t input, size_t record) {
    return (uint64_t)input << 32 | record;
}

static inline size_t pk_origin_input(uint64_t origin) { return origin >> 32; }

struct pk_sum_note {
    uint64_t origin;
    bool is_sum; /* Of more than one record. */
    bool overflowed;
};

#define PK_EMPTY_SUM {.shape_lock = PTHREAD_RWLOCK_INITIALIZER, .adding = PTHREAD_MUTEX_INITIALIZER}

struct pk_instr_sum {
    /* Lookups read only the records, `is_pseudo` and `index`, so they go on during most additions.
     */
    pthread_rwlock_t shape_lock;
    pthread_mutex_t adding;
    struct pk_instr_profile profile;     /* Its records, counters, bitmaps, variant and sources. */
    PK_VECTOR(struct pk_sum_note) notes; /* By record. */
    PK_VECTOR(bool) is_pseudo;           /* By record. */
    struct pk_index index;
    struct pk_value_table values;
    uint32_t site_count;
    struct pk_interner other_names, vtable_names, build_ids;
    /* Inputs without functions describe the result only if there are no others. */
    uint64_t bare_variant;
    struct pk_instr_sources bare_sources;
};

struct pk_addend {
    const struct pk_instr_profile *profile;
    const char *path;
    uint64_t weight;
    struct pk_sum_note note; /* Of its first record. */
    uint64_t threads;        /* That may help to check it. */
};

/* Threads may call it at once. If the addend is at fault, the sum is unchanged. Traces are not
 * taken. */
PK_NODISCARD struct pk_error *pk_instr_sum_add(struct pk_instr_sum *sum,
                                               const struct pk_addend *addend);

/* Adds `weight` times the counters. True if any saturates. */
bool pk_add_counters(uint64_t *sums, const uint64_t *counters, size_t count, uint64_t weight);

void pk_instr_sum_deinit(struct pk_instr_sum *sum);

#endif
