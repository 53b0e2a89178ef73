/* What `profkit cov` is asked to measure. */
#ifndef PK_COVERAGE_PROJECT_JOB_H
#define PK_COVERAGE_PROJECT_JOB_H

#include "coverage/project/diff.h"
#include "profile/input.h"

struct pk_texts {
    const char *const *items;
    size_t count;
};

/* Only the paths are required. */
struct pk_project_job {
    struct pk_texts paths;              /* Binaries, profiles, and folders to search for both. */
    const char *root;                   /* What names, patterns and the diff's paths count from. */
    struct pk_texts includes, excludes; /* Shell patterns, for files or folders. */
    struct pk_texts remaps;             /* Each is FROM=TO. */
    const struct pk_diff *diff;
    bool ignores_markers;
    bool skips_invalid; /* Warn of an input that is damaged or does not fit, and go on. */
    bool wants_names;   /* Of functions. Finding them can take longer than all the rest. */
    uint64_t threads;   /* Zero uses every processor. The result does not depend on it. */
    const struct pk_reporter *reporter;
};

/* Returns `error`, which may be null, or warns of it if the job goes on without that input. */
PK_NODISCARD static inline struct pk_error *pk_project_tolerate(const struct pk_project_job *job,
                                                                struct pk_error *error) {
    if (!error || !job->skips_invalid || !pk_is_fault_of_input(error))
        return error;
    pk_warn(job->reporter, error);
    return NULL;
}

#endif
