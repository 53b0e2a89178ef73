/* Adds up sample profiles. They are read side by side, and added in the order given. */
#ifndef PK_SAMPLE_MERGE_MERGE_H
#define PK_SAMPLE_MERGE_MERGE_H

#include "profile/merge_job.h"
#include "sample/read.h"

/*
 * Fills an empty profile and freezes it. The job's filter is left to pk_sample_filter(), as it
 * applies to the final layout. The reporter in `options` is not used.
 */
PK_NODISCARD struct pk_error *pk_sample_merge(const struct pk_merge_job *job,
                                              const struct pk_sample_read_options *options,
                                              struct pk_sample *merged);

/* Fails unless both count lines or both probes, and both or neither have contexts. */
PK_NODISCARD struct pk_error *pk_sample_check_alike(const char *path,
                                                    struct pk_sample_traits traits,
                                                    const char *other_path,
                                                    struct pk_sample_traits other);

/* Warns of each function in which a sum has saturated. */
PK_NODISCARD struct pk_error *pk_sample_warn_of_saturation(const struct pk_sample *profile,
                                                           const struct pk_reporter *reporter);

/* Rebuilds `profile` with every hashed name that is also spelled in `names` replaced by that. */
PK_NODISCARD struct pk_error *pk_sample_resolve_hashes(struct pk_sample *profile,
                                                       const struct pk_sample *names,
                                                       const struct pk_reporter *reporter);

/* Holds what changes of layout left out of a merged profile against the job's policy. */
PK_NODISCARD struct pk_error *pk_sample_judge_conflicts(const struct pk_merge_job *job,
                                                        const struct pk_sample *profile);

#endif
