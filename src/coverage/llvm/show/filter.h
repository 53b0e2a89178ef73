/* Chooses functions for `show`, by name and by how much of them is covered. */
#ifndef PK_COVERAGE_LLVM_SHOW_FILTER_H
#define PK_COVERAGE_LLVM_SHOW_FILTER_H

#include "coverage/llvm/coverage.h"

/*
 * Marks the functions of the chosen files that pass, in an array that the caller frees. It stays
 * null if the job has no such filter.
 */
PK_NODISCARD struct pk_error *pk_llvm_filter_functions(struct pk_llvm_coverage *coverage,
                                                       bool **is_shown);

#endif
