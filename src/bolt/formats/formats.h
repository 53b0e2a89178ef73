/* The formats of BOLT profiles. */
#ifndef PK_BOLT_FORMATS_FORMATS_H
#define PK_BOLT_FORMATS_FORMATS_H

#include "bolt/kind.h"
#include "bolt/profile.h"

struct pk_bolt_format {
    struct pk_format common;
    struct pk_error *(*read)(const char *path, struct pk_bytes bytes,
                             const struct pk_reporter *reporter, struct pk_bolt_profile *profile);
};

extern const struct pk_bolt_format pk_fdata_format, pk_bolt_yaml_format;

#endif
