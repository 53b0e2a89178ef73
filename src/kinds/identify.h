/* Says in a sentence what a file is, and what reads it. */
#ifndef PK_KINDS_IDENTIFY_H
#define PK_KINDS_IDENTIFY_H

#include "base/writer.h"
#include "profile/input.h"

/*
 * Writes nothing for a file that we do not know. `is_profile` tells whether the file is one for
 * show to read.
 */
PK_NODISCARD struct pk_error *pk_identify(const struct pk_input *input, struct pk_writer *out,
                                          bool *is_profile);

#endif
