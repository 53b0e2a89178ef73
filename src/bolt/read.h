/* Reads one BOLT profile, in either format. */
#ifndef PK_BOLT_READ_H
#define PK_BOLT_READ_H

#include "bolt/profile.h"
#include "profile/input.h"

/* `profile` must be zeroed. */
PK_NODISCARD struct pk_error *pk_bolt_read(const struct pk_input *input,
                                           const struct pk_reporter *reporter,
                                           struct pk_bolt_profile *profile);

#endif
