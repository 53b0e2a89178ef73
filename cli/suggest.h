/* Finds the name that a mistyped word was probably meant to be. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include "base/span.h"

struct suggestion {
    struct pk_str typed;
    const char *best; /* Null while nothing is close. */
    size_t distance;
};

static inline struct suggestion suggestion_for(struct pk_str typed) {
    return (struct suggestion){.typed = typed, .distance = (typed.size / 3) + 2};
}

void suggestion_consider(struct suggestion *suggestion, const char *name);

#endif
