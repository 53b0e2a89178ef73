/*
 * The rows of a merge's sum: one for each function that was met, by its name, hash and sizes. A row
 * is made empty, and keeps its number. Threads look rows up side by side, and only making new ones
 * shuts the others out.
 */
#ifndef PK_INSTR_MERGE_ROWS_H
#define PK_INSTR_MERGE_ROWS_H

#include <pthread.h>

#include "base/index.h"
#include "instr/profile.h"

/* Nothing was added to the row. The input that it was made for turned out to be bad. */
#define PK_NO_ORIGIN UINT64_MAX

struct pk_row_note {
    uint64_t origin; /* Of the earliest record that was added. */
    bool is_sum;     /* Of more than one record. */
    bool overflowed;
};

/* With glibc's default, a steady stream of readers would keep a writer waiting. */
#ifdef PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP
#define PK_NO_ROWS {.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP}
#else
#define PK_NO_ROWS {.lock = PTHREAD_RWLOCK_INITIALIZER}
#endif

struct pk_sum_rows {
    pthread_rwlock_t lock;               /* Share it to use the arrays: new rows may move them. */
    struct pk_instr_profile profile;     /* Its records, counters, bitmaps and arena. */
    PK_VECTOR(struct pk_row_note) notes; /* By row. */
    PK_VECTOR(bool) is_pseudo;           /* By row. */
    struct pk_index index;
    uint32_t site_count;
};

/* A record's row, and where its counts lie in the pools of its own profile. */
struct pk_row_placement {
    uint32_t row;
    uint32_t first_counter, first_bitmap_byte, first_site;
};

struct pk_row_placements {
    struct pk_row_placement *items;
    size_t count, capacity;
};

/*
 * Appends a placement for each record, making the rows that are missing. An indexed file's stored
 * MD5s are checked here, once for each name instead of once for each file.
 */
PK_NODISCARD struct pk_error *pk_sum_rows_place(struct pk_sum_rows *rows,
                                                const struct pk_instr_profile *profile,
                                                const char *path, uint64_t threads,
                                                struct pk_row_placements *placements);

/*
 * The same for a module's shape, whose names lie in `names`. Its records borrow the names of their
 * rows from then on, and `names` is left empty.
 */
PK_NODISCARD struct pk_error *pk_sum_rows_bind(struct pk_sum_rows *rows,
                                               struct pk_instr_profile *shape,
                                               struct pk_arena *names, uint64_t threads,
                                               struct pk_row_placements *placements);

/* Ends all lookups, and drops the rows that nothing was added to. The others may move. */
void pk_sum_rows_close(struct pk_sum_rows *rows);

void pk_sum_rows_deinit(struct pk_sum_rows *rows);

#endif
