/*
 * The running total of a merge. Its state does not depend on the order of additions: sums saturate,
 * nothing is cut, and records that conflict are all kept, each with the place where it was first
 * seen. merge/finish.h settles the conflicts.
 *
 * Adding takes two steps, and any number of threads may take them at once. merge/rows.h finds the
 * row of each of a profile's functions. Then the counts are added to those rows.
 */
#ifndef PK_INSTR_MERGE_SUM_H
#define PK_INSTR_MERGE_SUM_H

#include <pthread.h>

#include "base/interner.h"
#include "instr/merge/rows.h"
#include "instr/value_table.h"

/* Orders records as a merge on one thread would meet them. */
static inline uint64_t pk_origin(size_t input, size_t record) {
    return (uint64_t)input << 32 | record;
}

static inline size_t pk_origin_input(uint64_t origin) { return origin >> 32; }

/* Neighbouring rows share a stripe, so a profile that lists them in order seldom changes locks. */
enum { PK_SUM_STRIPES = 64, PK_ROWS_PER_STRIPE = 1024 };

struct pk_sum_stripe {
    _Alignas(PK_CACHE_LINE) pthread_mutex_t lock; /* For the counts and notes of its rows. */
    struct pk_value_table values;
};

#define PK_EMPTY_SUM                                                                               \
    {.rows = PK_NO_ROWS,                                                                           \
     .stripes = {[0 ... PK_SUM_STRIPES - 1] = {PTHREAD_MUTEX_INITIALIZER}},                        \
     .lock = PTHREAD_MUTEX_INITIALIZER}

/* What is known of some inputs, apart from their functions. */
struct pk_sum_traits {
    uint64_t variant;
    struct pk_instr_sources sources;
};

struct pk_instr_sum {
    struct pk_sum_stripe stripes[PK_SUM_STRIPES];
    struct pk_sum_rows rows;

    pthread_mutex_t lock; /* For the rest. */
    struct pk_interner other_names, vtable_names, build_ids;
    /* Inputs without functions describe the result only if there are no others. */
    struct pk_sum_traits traits, bare_traits;
};

struct pk_addend {
    const struct pk_instr_profile *profile;
    const char *path;
    uint64_t weight;
    uint64_t origin; /* Of its first record. */
    bool is_sum;     /* Of more than one run. */
    uint64_t threads;
};

/* Takes both steps. If the addend is at fault, the total is unchanged. Traces are not taken. */
PK_NODISCARD struct pk_error *pk_instr_sum_add(struct pk_instr_sum *sum,
                                               const struct pk_addend *addend);

/* The second step alone. It needs the profile's pools, but no longer its records. */
PK_NODISCARD struct pk_error *pk_instr_sum_add_placed(struct pk_instr_sum *sum,
                                                      const struct pk_addend *addend,
                                                      const struct pk_row_placements *placements);

/* Adds `weight` times the counters. True if any saturates. */
bool pk_add_counters(uint64_t *sums, const uint64_t *counters, size_t count, uint64_t weight);

void pk_instr_sum_deinit(struct pk_instr_sum *sum);

#endif
