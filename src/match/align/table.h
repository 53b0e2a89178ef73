/*
 * The best alignment of two runs of slots, by Gotoh's algorithm: a table with a cell for each pair,
 * and a cost for opening a gap, so that sites which have no features of their own move with their
 * neighbours.
 */
#ifndef PK_MATCH_ALIGN_TABLE_H
#define PK_MATCH_ALIGN_TABLE_H

#include "match/align/outline.h"

/* Positive if the two are probably the same piece of source; about 4 at most. */
float pk_slot_score(const struct pk_slot *old, const struct pk_slot *new);

struct pk_slot_table {
    const struct pk_slot *old, *new;
    size_t height, width; /* How many of each. Neither is zero. */
    float gap_opening;
    enum pk_vector_unit unit;
};

/* Gives each old slot the place of its partner among the new ones, or PK_NONE. */
PK_NODISCARD struct pk_error *pk_slot_table_solve(const struct pk_slot_table *table,
                                                  uint32_t *partners);

#endif
