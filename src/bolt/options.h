/* What merge, show and overlap can be asked of BOLT profiles. */
#ifndef PK_BOLT_OPTIONS_H
#define PK_BOLT_OPTIONS_H

#include "base/optional.h"
#include "profile/kind.h"

enum { PK_BOLT_USUAL_TOP = 10 };

struct pk_bolt_show_options {
    struct pk_optional_number top; /* By default the usual, or all that are asked for by name. */
    bool shows_all_functions;
    bool shows_counts;
};

struct pk_bolt_overlap_options {
    uint64_t top;
};

#endif
