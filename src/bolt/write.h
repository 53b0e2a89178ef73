/* Writes a BOLT profile in the format that it was read in. */
#ifndef PK_BOLT_WRITE_H
#define PK_BOLT_WRITE_H

#include "bolt/profile.h"

PK_NODISCARD static inline struct pk_error *pk_bolt_write(const struct pk_bolt_profile *profile,
                                                          uint64_t threads, struct pk_writer *out) {
    return profile->is_yaml ? pk_yaml_write(&profile->yaml, threads, out)
                            : pk_fdata_write(&profile->fdata, threads, out);
}

#endif
