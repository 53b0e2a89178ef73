#ifndef PK_INSTR_READ_H
#define PK_INSTR_READ_H

#include "instr/source.h"
#include "profile/input.h"

/* Reads a raw, indexed or text profile as it stands. The weight is not applied. */
PK_NODISCARD struct pk_error *pk_instr_read(const struct pk_input *input,
                                            const struct pk_reporter *reporter,
                                            struct pk_instr_profile *profile);

/* The same, for a profile whose `file` is already open. */
PK_NODISCARD struct pk_error *pk_instr_parse(const struct pk_instr_source *source,
                                             struct pk_instr_profile *profile);

#endif
