/* Adds instrumented profiles together. The result is the same at any thread count. */
#ifndef PK_INSTR_MERGE_MERGE_H
#define PK_INSTR_MERGE_MERGE_H

#include "instr/merge/reservoir.h"
#include "instr/read.h"
#include "profile/merge_job.h"

struct pk_instr_merge_options {
    bool sparse; /* Leave out functions that never ran. */
    struct pk_reservoir_options reservoir;
    struct pk_instr_binaries binaries;
};

/* An input is checked whole before any of it is added. merge/finish.h describes the result. */
PK_NODISCARD struct pk_error *pk_instr_merge(const struct pk_merge_job *job,
                                             const struct pk_instr_merge_options *options,
                                             struct pk_instr_profile *profile);

#endif
