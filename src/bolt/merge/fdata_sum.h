/*
 * The running sum of an fdata merge, which all threads add to at once. Its memory follows the
 * result, and not the number of inputs or threads.
 *
 * A line is parsed only when its hash is new, and then gets a row. The threads wait for each other
 * only to number new names and rows, once for a batch, and while the tables grow.
 */
#ifndef PK_BOLT_MERGE_FDATA_SUM_H
#define PK_BOLT_MERGE_FDATA_SUM_H

#include <pthread.h>

#include "base/parallel.h"
#include "bolt/merge/fdata_lines.h"

struct pk_fdata_known_line {
    uint32_t hash;     /* The high half. The index holds the low one. */
    uint32_t function; /* As in a `struct pk_fdata_line`. */
};

/* What one thread has yet to add to a record. */
struct pk_fdata_pending {
    uint32_t count, mispredicted;
};

struct pk_fdata_sum {
    unsigned threads;
    pthread_rwlock_t growth_lock; /* The tables stay in place while it is held for reading. */
    pthread_mutex_t lock;         /* For the names, the loads and the number of rows. */

    /*
     * `code` holds the loads too, and its index is by the hashes of lines. A record is repeated for
     * each of its spellings, and if two threads met it at once.
     */
    struct pk_fdata profile;
    PK_VECTOR(struct pk_fdata_known_line) lines; /* One for each record. */
    PK_VECTOR(uint32_t) loads;                   /* The records that are loads, rising. */
    size_t room;                                 /* For so many rows, in every table. */
    size_t expected_rows;                        /* From the first input. */
    uint64_t total; /* Once it is finished: no count is larger, even if all are folded. */

    /* Each thread counts the first rows by itself, since a small sum would be fought over. */
    struct pk_fdata_counter {
        _Alignas(PK_CACHE_LINE) PK_VECTOR(struct pk_fdata_pending) rows;
    } counters[PK_MOST_THREADS];
};

static inline struct pk_fdata_sum pk_fdata_sum_empty(unsigned threads) {
    return (struct pk_fdata_sum){threads, PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                 PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
}

/* Call it before the first input is added, with the text of that. */
PK_NODISCARD struct pk_error *pk_fdata_sum_begin(struct pk_fdata_sum *sum, struct pk_str text);

/* A thread adds lines, and looks at rows, only between these. It should leave now and then. */
static inline void pk_fdata_sum_enter(struct pk_fdata_sum *sum) {
    pthread_rwlock_rdlock(&sum->growth_lock);
}

static inline void pk_fdata_sum_leave(struct pk_fdata_sum *sum) {
    pthread_rwlock_unlock(&sum->growth_lock);
}

/* Adds a batch that was scanned from the parser's text. The tables may move meanwhile. */
PK_NODISCARD struct pk_error *pk_fdata_sum_add(struct pk_fdata_sum *sum, unsigned thread,
                                               const struct pk_fdata_parser *parser,
                                               uint64_t weight, struct pk_fdata_batch *batch);

/* Moves `profile` out, with all its counts and no index. Only `loads` and `total` are left. */
PK_NODISCARD struct pk_error *pk_fdata_sum_finish(struct pk_fdata_sum *sum,
                                                  struct pk_fdata *profile);

/* Leaves it empty, and ready for use. */
void pk_fdata_sum_clear(struct pk_fdata_sum *sum);

#endif
