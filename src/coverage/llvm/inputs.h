/* Opens the profile and the binaries of a job. */
#ifndef PK_COVERAGE_LLVM_INPUTS_H
#define PK_COVERAGE_LLVM_INPUTS_H

#include "coverage/llvm/coverage.h"

/* Fills the profile, its table of counts and the binaries' mappings. Fails if none has one. */
PK_NODISCARD struct pk_error *pk_llvm_open_inputs(struct pk_llvm_coverage *coverage);

#endif
