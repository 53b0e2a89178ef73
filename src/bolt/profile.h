/* A BOLT profile, in either of its formats. They hold different things, so each has a model. */
#ifndef PK_BOLT_PROFILE_H
#define PK_BOLT_PROFILE_H

#include "bolt/formats/fdata/model.h"
#include "bolt/formats/yaml/model.h"

/* A zeroed profile is empty. */
struct pk_bolt_profile {
    bool is_yaml;
    bool is_filtered; /* A merge read usable inputs, and may have left all their counts out. */
    struct pk_fdata fdata;
    struct pk_yaml_profile yaml;
};

/* Also where a merge's filters may have left them out. */
bool pk_bolt_has_counts(const struct pk_bolt_profile *profile);

void pk_bolt_profile_deinit(struct pk_bolt_profile *profile);

#endif
