/*
 * Moving counts from one segment to another without changing the layout of either. The children of
 * a server soon have no values that their family's total lacks, and then this is all that it takes.
 */
#ifndef PK_RUNTIME_IN_PLACE_H
#define PK_RUNTIME_IN_PLACE_H

#include "runtime/hosted/change.h"

/* Timestamps stay where they are, and marks are copied. Commit the change afterwards. */
void pk_rt_move_counts(struct pk_rt_change *change, const struct pk_rt_profile *to,
                       const struct pk_rt_profile *from);

/*
 * The same for the blocks whose values `to` has already. The two must have been loaded at the same
 * addresses. False if some are left.
 */
bool pk_rt_move_known_values(struct pk_rt_change *change, const struct pk_rt_profile *to,
                             const struct pk_rt_profile *from);

#endif
