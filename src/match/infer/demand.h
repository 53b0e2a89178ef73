/*
 * When callers gain calls of a function, mostly because the compiler no longer inlines it, its old
 * counts are too small, and it may be taken for cold. An instrumented profile is exact enough to
 * correct that. Counts are never lowered: a call that seems to be gone may have become indirect.
 */
#ifndef PK_MATCH_INFER_DEMAND_H
#define PK_MATCH_INFER_DEMAND_H

#include "match/infer/inference.h"

/* Adds to `calls`, by root, how often other functions call it directly. */
void pk_count_calls(const struct pk_match_program *program, double *calls);

/* Fills `factors`, by new body, with what its inferred counts should be multiplied by. */
PK_NODISCARD struct pk_error *pk_find_demand(const struct pk_plan *plan,
                                             const struct pk_inference *inference,
                                             const double *old_calls, double *factors);

#endif
