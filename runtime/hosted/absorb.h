/*
 * Moving what idle segments of the module hold into one of them, the total. At every moment each
 * count, value and trace is in the file exactly once, to LLVM's readers as well as to ours.
 */
#ifndef PK_RUNTIME_ABSORB_H
#define PK_RUNTIME_ABSORB_H

#include "runtime/hosted/shared_file.h"

/* Segments are named by their starts, since the file may be mapped anew. */
struct pk_rt_total {
    struct pk_rt_file *file;
    size_t start;
    size_t journal;
    size_t box; /* As in traces.h. */
    /* The segment whose lease is ending, or PK_RT_NO_OFFSET, and its values if they did not fit. */
    size_t own_start;
    struct pk_rt_span own_values;
    bool has_same_addresses; /* All the segments are one family's. */
};

/* Moves everything, and leaves the segments vacant. A total that is outgrown moves too. */
int pk_rt_absorb(struct pk_rt_total *total, const size_t *starts, size_t count);

#endif
