/*
 * The running sum of an fdata merge.
 *
 * Profiles of one binary repeat each other's lines, but for the counts at their ends. So a line is
 * known by a 64-bit hash of the text before its counts, and is parsed only when that is new. The
 * threads share the table of known lines, which soon stops changing, and each counts by itself.
 * Memory therefore follows the result, and not the number of inputs.
 */
#ifndef PK_BOLT_MERGE_FDATA_SUM_H
#define PK_BOLT_MERGE_FDATA_SUM_H

#include <pthread.h>

#include "bolt/formats/fdata/reader.h"

enum { PK_FDATA_BATCH_SIZE = 256 };

struct pk_fdata_known_line {
    uint32_t hash; /* The high half. The index holds the low one. */
    uint32_t function;
};

/* What one thread has yet to add to a record. */
struct pk_fdata_pending {
    uint32_t count, mispredicted;
};

struct pk_fdata_counter {
    _Alignas(64) PK_VECTOR(struct pk_fdata_pending) rows;
    struct pk_index index_seen; /* Its slots may have been freed: they are only prefetched. */
};

struct pk_fdata_sum {
    pthread_rwlock_t lock; /* For all but the counters. */
    /* `code` holds the loads too, has no index, and repeats a record for each of its spellings. */
    struct pk_fdata profile;
    PK_VECTOR(struct pk_fdata_known_line) lines; /* One for each record. */
    PK_VECTOR(uint32_t) loads;                   /* The records that are loads, rising. */
    struct pk_index index;
    struct pk_fdata_counter counters[8]; /* More threads would only wait for memory. */
};

#define PK_FDATA_SUM_INIT {.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP}

/* A line of an input, once it has been added. */
struct pk_fdata_line {
    const char *start;
    uint64_t hash;
    uint64_t count, mispredicted; /* Without the weight. */
    uint32_t row;                 /* Rows are numbered in the order of their first appearance. */
    uint32_t function;            /* Its name if the branch is a local one, and else PK_NONE. */
};

/* Consecutive lines of an input. */
struct pk_fdata_batch {
    uint64_t first_line;
    size_t count;
    struct pk_fdata_line lines[PK_FDATA_BATCH_SIZE];
};

/* Adds the parser's next lines, of which there must be one. Each thread has its own `counter`. */
PK_NODISCARD struct pk_error *pk_fdata_sum_add(struct pk_fdata_sum *sum, unsigned counter,
                                               struct pk_fdata_parser *parser, uint64_t weight,
                                               struct pk_fdata_batch *batch);

/* Brings all counts into `profile`. After this, only it and `loads` may be used. */
void pk_fdata_sum_finish(struct pk_fdata_sum *sum);

/* Leaves it empty, and ready for use. */
void pk_fdata_sum_clear(struct pk_fdata_sum *sum);

#endif
