/* Adds BOLT profiles together. The first usable input decides between fdata and YAML. */
#ifndef PK_BOLT_MERGE_MERGE_H
#define PK_BOLT_MERGE_MERGE_H

#include "bolt/profile.h"
#include "profile/merge_job.h"

/* `merged` must be zeroed. An input that cannot be used adds nothing to it. */
PK_NODISCARD struct pk_error *pk_bolt_merge(const struct pk_merge_job *job,
                                            struct pk_bolt_profile *merged);

#endif
