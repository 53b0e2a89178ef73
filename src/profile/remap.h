/* Renames functions as they are read. Each line of a remapping file is `OLD_NAME NEW_NAME`. */
#ifndef PK_PROFILE_REMAP_H
#define PK_PROFILE_REMAP_H

#include "base/interner.h"

/* A zeroed remapping changes nothing. */
struct pk_remap {
    struct pk_interner old_names;
    PK_VECTOR(struct pk_str) new_names; /* By the old name's number. */
};

PK_NODISCARD struct pk_error *pk_remap_parse(struct pk_remap *remap, const char *path,
                                             struct pk_bytes bytes);

static inline bool pk_remap_is_set(const struct pk_remap *remap) {
    return remap && remap->new_names.count;
}

/* The new name, or `name` itself. `remap` may be null. */
struct pk_str pk_remap_name(const struct pk_remap *remap, struct pk_str name);

void pk_remap_deinit(struct pk_remap *remap);

#endif
