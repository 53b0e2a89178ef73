/*
 * A region's count is zero, a counter, or a sum or difference of two such counts. A reference to
 * one has its sort in its low two bits, and an index above them.
 */
#ifndef PK_COVERAGE_MODEL_EXPRESSIONS_H
#define PK_COVERAGE_MODEL_EXPRESSIONS_H

#include "coverage/model/function.h"

enum pk_cov_tag { PK_COV_TAG_ZERO, PK_COV_TAG_COUNTER, PK_COV_TAG_SUBTRACT, PK_COV_TAG_ADD };
enum { PK_COV_TAG_BITS = 2 };

static inline enum pk_cov_tag pk_cov_tag_of(uint64_t reference) {
    return (enum pk_cov_tag)(reference & ((1U << PK_COV_TAG_BITS) - 1));
}

/* A zeroed one is empty. */
struct pk_cov_expressions {
    PK_VECTOR(struct pk_cov_expression) rows;
    PK_VECTOR(uint32_t) pending;
    const struct pk_cov_counts *counts;
    /* What evaluating has met since the expressions were read. */
    bool uses_counters, lacks_counter, has_negative_count;
    bool is_damaged; /* A reference leads nowhere, or back to itself. */
};

PK_NODISCARD struct pk_error *pk_cov_read_expressions(struct pk_cov_expressions *expressions,
                                                      struct pk_cursor *cursor,
                                                      const struct pk_cov_counts *counts);

uint64_t pk_cov_evaluate_expression(struct pk_cov_expressions *expressions, uint64_t reference);

static inline uint64_t pk_cov_evaluate(struct pk_cov_expressions *expressions, uint64_t reference) {
    if (pk_cov_tag_of(reference) == PK_COV_TAG_ZERO)
        return 0;
    if (pk_cov_tag_of(reference) != PK_COV_TAG_COUNTER)
        return pk_cov_evaluate_expression(expressions, reference);
    const struct pk_cov_counts *const counts = expressions->counts;
    expressions->uses_counters = true;
    if (reference >> PK_COV_TAG_BITS < counts->counter_count)
        return counts->counters[reference >> PK_COV_TAG_BITS];
    expressions->lacks_counter |= counts->counter_count > 0;
    return 0;
}

void pk_cov_expressions_deinit(struct pk_cov_expressions *expressions);

#endif
