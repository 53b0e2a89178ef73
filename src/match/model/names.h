/* The parts of a function's name that survive a rename by the compiler or a new signature. */
#ifndef PK_MATCH_MODEL_NAMES_H
#define PK_MATCH_MODEL_NAMES_H

#include "base/span.h"

/* Hashes, each of which more names share than the one before. */
struct pk_name_keys {
    uint64_t stem; /* Without suffixes such as .__uniq.N, .llvm.N and .constprop.N. */
    uint64_t base; /* Its identifiers, without types or linkage: the same for f and _ZL1fi. */
    uint64_t leaf; /* The last of those. */
};

struct pk_name_keys pk_name_keys(struct pk_str name);

#endif
