/*
 * Repairs a training run that missed part of the real workload. A function that is cold in the
 * instrumented profile but not in a sample profile has its counts scaled up; or, if too few of its
 * blocks ran for their ratios to mean anything, is just marked hot or warm.
 */
#ifndef PK_KINDS_SUPPLEMENT_H
#define PK_KINDS_SUPPLEMENT_H

#include "instr/profile.h"
#include "profile/input.h"

struct pk_supplement_options {
    const char *sample_profile;
    bool sparse;              /* Then leave out the functions that still have no counts. */
    uint64_t fewest_counters; /* A smaller function is inlined before its counts are read. */
    double most_zero_share;   /* With more of its counters at zero, a function is only marked. */
    uint64_t cold_count;      /* Cold is up to this. Zero takes it from the summary. */
};

#define PK_SUPPLEMENT_DEFAULTS {.fewest_counters = 10, .most_zero_share = 0.7}

/* `profile` is the result of a merge that was not sparse. */
PK_NODISCARD struct pk_error *pk_instr_supplement(struct pk_instr_profile *profile,
                                                  const struct pk_supplement_options *options,
                                                  const struct pk_reporter *reporter);

#endif
