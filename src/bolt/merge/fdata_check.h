/*
 * Whether an fdata input is of the same build as the reference, which is the first usable input.
 * fdata does not name its build. But a change to a function's code moves nearly all of its
 * branches, and many of them into the middle of the blocks that it had.
 */
#ifndef PK_BOLT_MERGE_FDATA_CHECK_H
#define PK_BOLT_MERGE_FDATA_CHECK_H

#include "bolt/merge/fdata_sum.h"
#include "profile/driver.h"

/* A function's local edges in the reference. */
struct pk_reference_function {
    uint32_t hot_edges;
    uint32_t last_link; /* Zero if it has none. */
};

struct pk_fdata_reference {
    struct pk_fdata_sum *sum;
    const char *path;
    size_t rows;                                       /* The first so many of the sum. */
    PK_VECTOR(struct pk_reference_function) functions; /* By name. */
    /* By row. A link is a row plus one, and leads to the function's edge before, or to itself. */
    PK_VECTOR(uint32_t) links;
};

/* Takes note of the reference's own lines, once they are in the sum. Threads may call it. */
PK_NODISCARD struct pk_error *pk_fdata_study(struct pk_fdata_reference *reference,
                                             const struct pk_fdata_batch *batch);

enum { PK_FDATA_RECENT_ROWS = 64 };

/* The hot local edges among an input's lines, from one function until those of another. */
struct pk_fdata_run {
    size_t offset; /* Of its first line, in the text. */
    uint32_t function;
    uint32_t hot_edges, shared_edges;
    uint64_t hot_total;
};

struct pk_fdata_open_run {
    struct pk_fdata_run run;
    /* A ring with its last edges. The next slot may hold any other row. */
    uint32_t recent_rows[PK_FDATA_RECENT_ROWS];
};

/* How a stretch of an input compares with the reference. A zeroed one has seen nothing. */
struct pk_fdata_comparison {
    /* These are not judged yet: they may go on in the stretches before and after. */
    struct pk_fdata_open_run first, last;
    double hot_total, suspect_total; /* Of the counts on hot edges. */
    struct pk_fdata_run first_suspect;
};

/* Takes in the stretch's next lines, once they are in the sum. The thread must have entered it. */
void pk_fdata_compare(const struct pk_fdata_reference *reference,
                      const struct pk_fdata_batch *batch, struct pk_fdata_comparison *comparison);

/* Joins the stretches of a whole input, and tells the intake if it seems to be of another build. */
void pk_fdata_judge(const struct pk_fdata_reference *reference,
                    const struct pk_fdata_comparison *stretches, size_t count,
                    const struct pk_fdata_parser *parser, struct pk_intake *intake);

#endif
