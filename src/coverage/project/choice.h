/* Chooses the records that are worth decoding, and finds their counts in a merged profile. */
#ifndef PK_COVERAGE_PROJECT_CHOICE_H
#define PK_COVERAGE_PROJECT_CHOICE_H

#include "coverage/project/runs.h"
#include "coverage/project/sources.h"

struct pk_chosen_record {
    uint32_t record;
    uint32_t source; /* Of its first part. */
    uint32_t
        merged; /* The merged profile's record, or PK_NONE. Only one copy of a function has it. */
};

struct pk_chosen_binary {
    uint32_t *sources; /* For each file of the mapping. PK_NONE if it does not count here. */
    PK_VECTOR(struct pk_chosen_record) records;
    PK_VECTOR(uint32_t) mismatched; /* Records that the merged profile has with another hash. */
};

/* A zeroed choice is empty. */
struct pk_project_choice {
    PK_VECTOR(struct pk_chosen_binary) binaries;
    size_t used_binary_count;
};

/* Indexes the runs of the binaries that it chooses from. Fails if a merged profile does not fit. */
PK_NODISCARD struct pk_error *pk_project_choose(const struct pk_project_job *job,
                                                const struct pk_project_inputs *inputs,
                                                const struct pk_project_runs *runs,
                                                const struct pk_project_sources *sources,
                                                struct pk_project_choice *choice);

void pk_project_choice_deinit(struct pk_project_choice *choice);

#endif
