/*
 * Reads one decision's bitmap. Its conditions form a graph, each path through the graph is a test
 * vector, and a run sets a bit for each path that it takes.
 */
#ifndef PK_COVERAGE_MODEL_TEST_VECTORS_H
#define PK_COVERAGE_MODEL_TEST_VECTORS_H

#include "coverage/model/function.h"

/* A decision, a condition or an expansion, as it stands in the record. */
struct pk_cov_mark {
    uint64_t start, end;
    uint32_t part;
    enum pk_cov_kind kind;
    union {
        struct {
            uint64_t bitmap_index, condition_count;
        } decision;
        struct {
            uint32_t branch;
            uint64_t id;      /* From 1. */
            uint64_t next[2]; /* The ID that is tested after each outcome, or zero. */
        } condition;
        uint32_t expanded_part;
    };
};

/* Appends the decision to the function, unless its conditions form no such graph. */
PK_NODISCARD struct pk_error *pk_cov_add_decision(struct pk_cov_function *function,
                                                  const struct pk_cov_mark *decision,
                                                  const struct pk_cov_mark *conditions,
                                                  const struct pk_cov_counts *counts);

/* Sets the `pair` of each of the decision's conditions, which must be zeros, from its vectors. */
void pk_cov_find_pairs(const struct pk_cov_function *function,
                       const struct pk_cov_decision *decision);

#endif
