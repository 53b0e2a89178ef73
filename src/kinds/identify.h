/* Says in a sentence what a file is, and what reads it. */
#ifndef PK_KINDS_IDENTIFY_H
#define PK_KINDS_IDENTIFY_H

#include "base/writer.h"
#include "profile/input.h"

enum pk_identity { PK_IS_PROFILE, PK_IS_RECORDING, PK_IS_BINARY };

/* A file that we do not know is taken for a profile, and nothing is written for it. */
PK_NODISCARD struct pk_error *pk_identify(const struct pk_input *input, struct pk_writer *out,
                                          enum pk_identity *identity);

#endif
