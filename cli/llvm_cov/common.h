/* The options that llvm-cov's commands share. */
#ifndef CLI_LLVM_COV_COMMON_H
#define CLI_LLVM_COV_COMMON_H

#include "cli/command.h"
#include "coverage/llvm/job.h"

extern const struct option_group llvm_cov_input_group, llvm_cov_filter_group, llvm_cov_output_group;

#define LLVM_COV_GROUPS &llvm_cov_input_group, &llvm_cov_filter_group, &llvm_cov_output_group
#define LLVM_COV_ARGUMENTS "BINARY [SOURCE...]"

typedef struct pk_error *llvm_cov_fn(const struct pk_llvm_job *job, const void *values,
                                     struct pk_writer *out);

/* Fills a job, and has `run` write its result to standard output. */
PK_NODISCARD struct pk_error *run_llvm_cov(const struct invocation *invocation, llvm_cov_fn *run,
                                           const struct option_group *own_group);

#endif
