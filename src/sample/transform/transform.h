/*
 * Operations that turn one frozen sample profile into another. Those that take a reporter number
 * the names and nodes anew, and warn of what they leave out because checksums differ. After a
 * failure the profile can only be released.
 */
#ifndef PK_SAMPLE_TRANSFORM_TRANSFORM_H
#define PK_SAMPLE_TRANSFORM_TRANSFORM_H

#include "base/reporter.h"
#include "profile/filter.h"
#include "sample/profile.h"

struct pk_sample_trimming {
    uint64_t threshold; /* A function or context is cold if its total is below this. */
    bool merges;        /* Cold contexts are cut to their last `kept_frames` frames and added up. */
    uint64_t kept_frames;
    bool trims;           /* What is cold, after any merging, is removed. */
    bool trims_base_only; /* Without merging, spares contexts of more than one frame. */
};

PK_NODISCARD struct pk_error *pk_sample_trim(struct pk_sample *profile,
                                             const struct pk_sample_trimming *trimming,
                                             const struct pk_reporter *reporter);

/* Keeps the functions whose name, or whole context, passes. A hashed name passes as its original.
 */
PK_NODISCARD struct pk_error *pk_sample_filter(struct pk_sample *profile,
                                               const struct pk_filter *filter);

/* Adds up each function's contexts; or, if there are none, turns inlined instances into calls. */
PK_NODISCARD struct pk_error *pk_sample_flatten(struct pk_sample *profile,
                                                const struct pk_reporter *reporter);

/* Fills the empty `result` with each function's contexts added up. */
PK_NODISCARD struct pk_error *pk_sample_without_contexts(const struct pk_sample *profile,
                                                         const struct pk_reporter *reporter,
                                                         struct pk_sample *result);

/*
 * Turns each context into an instance inlined in its caller, or where that has no profile adds it
 * to the function's own. With `duplicate_into_base` it does both. Does nothing without contexts.
 */
PK_NODISCARD struct pk_error *pk_sample_nest(struct pk_sample *profile, bool duplicate_into_base,
                                             const struct pk_reporter *reporter);

#endif
