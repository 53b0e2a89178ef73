/* BOLT profiles as a kind, and what show and overlap can be asked of them. */
#ifndef PK_BOLT_KIND_H
#define PK_BOLT_KIND_H

#include "base/optional.h"
#include "profile/kind.h"

/* The model is a `struct pk_bolt_profile`. A merge has no options. */
extern const struct pk_kind pk_bolt_kind;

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
