/* The formats of BOLT profiles. */
#ifndef PK_BOLT_FORMATS_FORMATS_H
#define PK_BOLT_FORMATS_FORMATS_H

#include "bolt/profile.h"
#include "profile/kind.h"

struct pk_bolt_format {
    struct pk_format common;
    struct pk_error *(*read)(const char *path, struct pk_bytes bytes,
                             const struct pk_reporter *reporter, struct pk_bolt_profile *profile);
};

/* Their kind. Its model is a `struct pk_bolt_profile`. A merge has no options. */
extern const struct pk_kind pk_bolt_kind;

extern const struct pk_bolt_format pk_fdata_format, pk_bolt_yaml_format;

#endif
