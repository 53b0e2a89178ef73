/*
 * A tail call leaves no frame, so a stack can show a call to one function directly above code of
 * another. The frames between are put back where the sampled jumps connect the two in just one way.
 */
#ifndef PK_GEN_SAMPLE_TAIL_CALLS_H
#define PK_GEN_SAMPLE_TAIL_CALLS_H

#include "gen/sample/builder.h"

struct pk_tail_calls {
    struct pk_builder *builder;
    struct pk_tally_rows calls; /* From an address to a function, sorted. */
    struct pk_tally_rows jumps; /* Likewise, and the context is the function that jumps. */
    struct pk_map first_call;   /* By address. */
    struct pk_map first_jump;   /* By function. */
    struct pk_map jumped_to;    /* Functions. */

    struct pk_trie asked;        /* Pairs of a call and a function. */
    PK_VECTOR(uint32_t) answers; /* For each, a node of `paths`. */
    struct pk_trie paths;        /* Chains of jumps, from the last one. */
};

/* Release the zeroed `tail_calls` even on failure. */
PK_NODISCARD struct pk_error *pk_tail_calls_init(struct pk_tail_calls *tail_calls,
                                                 struct pk_builder *builder,
                                                 const struct pk_tally_rows *branches);

/* Makes `calls` the call at `call`, followed by the jumps that lead on to the code at `callee`. */
PK_NODISCARD struct pk_error *pk_tail_calls_between(struct pk_tail_calls *tail_calls, uint64_t call,
                                                    uint64_t callee, struct pk_frames *calls);

void pk_tail_calls_deinit(struct pk_tail_calls *tail_calls);

#endif
