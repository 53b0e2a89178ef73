/* Carries out a plan: gives the new program's blocks, edges and calls their counts. */
#ifndef PK_MATCH_INFER_INFER_H
#define PK_MATCH_INFER_INFER_H

#include "match/align/plan.h"

/* The counts of one body's edges, by where they came from. */
struct pk_grades {
    double exact, loose, inferred;
};

/* A zeroed one is empty. */
struct pk_inference {
    struct pk_grades *grades; /* By new body. */
    bool *is_copied;          /* By new body: its code and its counts are as they were. */
    uint32_t *call_origins;   /* By new call: the old call that it was, or PK_NONE. */
    bool *is_used;            /* By old block: some new block is paired with it. */
};

/* `new` is the plan's. It gets its targets too. */
PK_NODISCARD struct pk_error *pk_infer(struct pk_inference *inference, const struct pk_plan *plan,
                                       struct pk_match_program *new, uint64_t threads);

/* Adds the targets of the body's calls, from the counts of its blocks. */
PK_NODISCARD struct pk_error *pk_infer_calls(const struct pk_inference *inference,
                                             const struct pk_plan *plan,
                                             struct pk_match_program *new, uint32_t body);

void pk_inference_deinit(struct pk_inference *inference);

#endif
