/*
 * Adds up raw profiles for each binary apart. A merge knows functions only by name and hash, and so
 * would give one program's `main` the counts of another's.
 */
#ifndef PK_COVERAGE_PROJECT_RUNS_H
#define PK_COVERAGE_PROJECT_RUNS_H

#include "coverage/model/counts.h"
#include "coverage/project/inputs.h"
#include "instr/formats/raw/tally.h"

/* All the runs of one build of a program or library. */
struct pk_module_runs {
    struct pk_raw_module module;
    struct pk_raw_tally tally;
    struct pk_instr_profile sums;
    struct pk_cov_count_table table; /* Over `sums`. Empty until pk_module_runs_index(). */
    const struct pk_input *input;    /* The first profile that holds it. */
    uint32_t binary;                 /* That wrote it, or PK_NONE. */
    bool may_hold_twins;             /* Another program may have added its counts to these. */
    struct pk_module_runs *next;     /* Of the same binary. */
};

/* Zeroed ones are empty. */
struct pk_project_runs {
    PK_VECTOR(struct pk_module_runs *) modules;
    struct pk_module_runs **of_binaries; /* Null for one that wrote no raw profile. */
    size_t profile_count;                /* Of those that are used. */
    struct pk_instr_profile merged;      /* The sum of the profiles that are not raw. */
    struct pk_cov_count_table merged_table;
};

PK_NODISCARD struct pk_error *pk_project_read_runs(const struct pk_project_job *job,
                                                   const struct pk_project_inputs *inputs,
                                                   struct pk_project_runs *runs);

/* Lets functions be found in a binary's modules. `first` may be null. */
PK_NODISCARD struct pk_error *pk_module_runs_index(struct pk_module_runs *first);

void pk_project_runs_deinit(struct pk_project_runs *runs);

#endif
