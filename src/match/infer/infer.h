/* Carries out a plan: gives the new program's blocks, edges and calls their counts. */
#ifndef PK_MATCH_INFER_INFER_H
#define PK_MATCH_INFER_INFER_H

#include "match/infer/inference.h"

/* `new` is the plan's. It gets its targets too. */
PK_NODISCARD struct pk_error *pk_infer(struct pk_inference *inference, const struct pk_plan *plan,
                                       struct pk_match_program *new, uint64_t threads);

/* Adds the targets of the body's calls, from the counts of its blocks. */
PK_NODISCARD struct pk_error *pk_infer_calls(const struct pk_inference *inference,
                                             const struct pk_plan *plan,
                                             struct pk_match_program *new, uint32_t body);

void pk_inference_deinit(struct pk_inference *inference);

#endif
