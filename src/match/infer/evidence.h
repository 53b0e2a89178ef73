/* What the plan says of one new body, stated as a problem for match/infer/fit.h. */
#ifndef PK_MATCH_INFER_EVIDENCE_H
#define PK_MATCH_INFER_EVIDENCE_H

#include "match/align/pairing.h"
#include "match/infer/fit.h"

struct pk_evidence_edge {
    uint32_t edge; /* The program's, or PK_NONE. */
    float mispredicted_share;
};

/* Set the first three fields, and zero the rest. The problem's block i + 1 is the body's block i.
 */
struct pk_evidence {
    const struct pk_plan *plan;
    uint32_t body;
    struct pk_pairing *pairing; /* Room to work in, which a thread keeps from body to body. */
    struct pk_fit fit;
    PK_VECTOR(struct pk_evidence_edge) edges; /* One for each of the problem's. */
    PK_VECTOR(struct pk_pair) call_origins;   /* New calls, each with the old call that it was. */
    PK_VECTOR(struct pk_pair) block_origins;  /* New blocks, each with an old one that it was. */
};

/* First, a goal for each site. If the body's callers are known to enter it more often than the plan
 * has it, the goals grow to suit. */
PK_NODISCARD struct pk_error *pk_evidence_from_sites(struct pk_evidence *evidence, double arrivals);

/* Then the graph, with the counts and shares of the blocks that can be paired. */
PK_NODISCARD struct pk_error *pk_evidence_from_blocks(struct pk_evidence *evidence);

/* A goal for one of the problem's blocks. */
PK_NODISCARD struct pk_error *pk_evidence_add_goal(struct pk_evidence *evidence, uint32_t block,
                                                   double count, float trust);

/* Falls with the scale, since one caller's part of a profile need not be like the whole. */
float pk_spec_trust(const struct pk_spec *spec);

void pk_evidence_deinit(struct pk_evidence *evidence);

#endif
