/* The names of the functions that a report prints. */
#ifndef PK_COVERAGE_LLVM_NAMES_H
#define PK_COVERAGE_LLVM_NAMES_H

#include "coverage/llvm/coverage.h"

/* Marks the functions of the chosen files, in an array that the caller frees. */
PK_NODISCARD struct pk_error *pk_llvm_mark_chosen(const struct pk_llvm_coverage *coverage,
                                                  bool **marks);

/* Names the functions that `marks` marks, or all if it is null. */
PK_NODISCARD struct pk_error *pk_llvm_find_names(struct pk_llvm_coverage *coverage,
                                                 const bool *marks);

/* Replaces those names by what the job's demangler makes of them, if it has one. */
PK_NODISCARD struct pk_error *pk_llvm_demangle(struct pk_llvm_coverage *coverage,
                                               const bool *marks);

#endif
