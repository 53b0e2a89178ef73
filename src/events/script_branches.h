/* The branches of a sample, as `perf script` prints them. They are most of its text. */
#ifndef PK_EVENTS_SCRIPT_BRANCHES_H
#define PK_EVENTS_SCRIPT_BRANCHES_H

#include "events/readers.h"

/* Where the first `0xFROM/0xTO` of `line` starts, or its size. */
size_t pk_script_find_branches(struct pk_str line);

/* Adds the branches in `text` to the worker's. Stops at a damaged one and clears `is_whole`. */
PK_NODISCARD struct pk_error *pk_script_parse_branches(enum pk_vector_unit unit, struct pk_str text,
                                                       struct pk_reading_worker *worker,
                                                       bool *is_whole);

#endif
