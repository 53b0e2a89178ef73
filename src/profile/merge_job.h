/* What every merge is asked to do, whatever the kind of profile. */
#ifndef PK_PROFILE_MERGE_JOB_H
#define PK_PROFILE_MERGE_JOB_H

#include "profile/filter.h"
#include "profile/losses.h"
#include "profile/remap.h"

/* Only the inputs are required. */
struct pk_merge_job {
    const struct pk_input *inputs;
    size_t input_count;
    uint64_t threads; /* Zero uses every processor. The result does not depend on it. */
    struct pk_loss_policy loss_policy;
    const struct pk_filter *filter; /* Sees names after remapping. */
    const struct pk_remap *remap;
    const struct pk_reporter *reporter;
};

#endif
