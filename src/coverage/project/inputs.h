/* Finds the binaries and the profiles among a job's paths, by their content. */
#ifndef PK_COVERAGE_PROJECT_INPUTS_H
#define PK_COVERAGE_PROJECT_INPUTS_H

#include <sys/stat.h>

#include "coverage/mapping/mapping.h"
#include "coverage/project/job.h"
#include "profile/input_list.h"

#define PK_BUILD_FOR_COVERAGE                                                                      \
    "build with clang -fprofile-instr-generate -fcoverage-mapping, or rustc -Cinstrument-coverage"

struct pk_project_binary {
    struct pk_cov_mapping mapping;
    int64_t time;        /* See pk_modification_time(). */
    bool is_from_folder; /* Nobody named it. */
    bool is_archive;
};

/* Each file is here once, in the order of the real paths, so the job's order changes nothing. */
struct pk_project_inputs {
    PK_VECTOR(struct pk_project_binary) binaries;
    PK_VECTOR(struct pk_input) raw;
    PK_VECTOR(struct pk_input) merged; /* Indexed, or text. */
    int64_t newest_profile_time;
    struct pk_input_list list;
};

#define PK_NANOSECONDS 1000000000U

/* In nanoseconds. */
static inline int64_t pk_modification_time(const struct stat *file) {
    return (int64_t)((uint64_t)file->st_mtim.tv_sec * PK_NANOSECONDS +
                     (uint64_t)file->st_mtim.tv_nsec);
}

/* `inputs` must be zeroed. Fails unless there is a binary and a profile. */
PK_NODISCARD struct pk_error *pk_project_find_inputs(const struct pk_project_job *job,
                                                     struct pk_project_inputs *inputs);

/* Whether a search of its folder would take the file. */
bool pk_is_binary_or_profile(const char *path);

void pk_project_inputs_deinit(struct pk_project_inputs *inputs);

#endif
