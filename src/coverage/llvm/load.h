/* From a job to its coverage: open the inputs, choose the files, join, and warn of what is amiss.
 */
#ifndef PK_COVERAGE_LLVM_LOAD_H
#define PK_COVERAGE_LLVM_LOAD_H

#include "coverage/llvm/coverage.h"

struct pk_llvm_needs {
    bool every_function; /* Also those of files that are not chosen. */
    bool some_file;      /* If no named source has coverage, choose as if none had been named. */
};

/* `coverage` must be zeroed. The job must outlive it. */
PK_NODISCARD struct pk_error *pk_llvm_load(struct pk_llvm_coverage *coverage,
                                           const struct pk_llvm_job *job,
                                           struct pk_llvm_needs needs);

#endif
