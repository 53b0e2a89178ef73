/* Adds BOLT profiles together. The first usable input decides between fdata and YAML. */
#ifndef PK_BOLT_MERGE_MERGE_H
#define PK_BOLT_MERGE_MERGE_H

#include "bolt/formats/fdata/model.h"
#include "bolt/formats/yaml/model.h"
#include "profile/format.h"
#include "profile/merge_job.h"

/* A zeroed profile is empty. */
struct pk_bolt_profile {
    bool is_yaml;
    bool is_filtered; /* A merge read usable inputs, and may have left all their counts out. */
    struct pk_fdata fdata;
    struct pk_yaml_profile yaml;
};

/* Reads either format into a zeroed profile. */
PK_NODISCARD struct pk_error *pk_bolt_read(struct pk_bolt_profile *profile,
                                           const struct pk_input *input,
                                           const struct pk_reporter *reporter);

/* `merged` must be zeroed. An input that cannot be used adds nothing to it. */
PK_NODISCARD struct pk_error *pk_bolt_merge(const struct pk_merge_job *job,
                                            struct pk_bolt_profile *merged);

/* Also where a merge's filters may have left them out. */
bool pk_bolt_has_counts(const struct pk_bolt_profile *profile);

PK_NODISCARD struct pk_error *pk_bolt_write(const struct pk_bolt_profile *profile,
                                            struct pk_writer *out);

void pk_bolt_profile_deinit(struct pk_bolt_profile *profile);

#endif
