/* Finds which conditions belong to each MC/DC decision, which the format does not say. */
#ifndef PK_COVERAGE_MODEL_DECISIONS_H
#define PK_COVERAGE_MODEL_DECISIONS_H

#include "coverage/model/test_vectors.h"

/* Fills in the function's decisions from `marks`, which are in the order of the record. */
PK_NODISCARD struct pk_error *pk_cov_add_decisions(struct pk_cov_function *function,
                                                   const struct pk_cov_mark *marks, size_t count,
                                                   const struct pk_cov_counts *counts);

#endif
