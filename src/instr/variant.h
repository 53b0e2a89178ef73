/* What the flags of a version word say about a profile, and which of them can be added together. */
#ifndef PK_INSTR_VARIANT_H
#define PK_INSTR_VARIANT_H

#include "base/error.h"

/* Takes the flags from a version word. MemProf is left out, and unknown ones are refused. */
PK_NODISCARD struct pk_error *pk_variant_from_word(uint64_t word, struct pk_place place,
                                                   uint64_t *variant);

/* Fails if the counters of the two mean different things. `other` names the second profile. */
PK_NODISCARD struct pk_error *pk_variant_check_compatible(uint64_t variant, struct pk_place place,
                                                          uint64_t other_variant,
                                                          const char *other);

#endif
