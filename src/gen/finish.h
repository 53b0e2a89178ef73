/* What is done to a profile once it has its counts: pre-inlining, trimming, nesting. */
#ifndef PK_GEN_FINISH_H
#define PK_GEN_FINISH_H

#include "gen/sample/builder.h"

/* The profile is frozen before and after. The builder can then only be released. */
PK_NODISCARD struct pk_error *pk_finish_profile(struct pk_builder *builder);

/*
 * The samples for each line of a function, in the sparsest of the densest functions that make up
 * `cutoff` millionths of all samples. Too low a density calls for a longer recording.
 */
PK_NODISCARD struct pk_error *pk_profile_density(const struct pk_sample *profile, uint64_t cutoff,
                                                 double *density);

#endif
