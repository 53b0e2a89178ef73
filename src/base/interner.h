/* Gives each distinct string a number, counting from zero. A zeroed interner is empty. */
#ifndef PK_BASE_INTERNER_H
#define PK_BASE_INTERNER_H

#include "base/arena.h"
#include "base/index.h"
#include "base/vector.h"

struct pk_interner {
    PK_VECTOR(struct pk_str) strings; /* By number. Each is followed by a null byte. */
    struct pk_index index;
    struct pk_arena arena;
};

PK_NODISCARD struct pk_error *pk_intern(struct pk_interner *interner, struct pk_str text,
                                        uint32_t *number);

/* PK_NONE if absent. */
uint32_t pk_interner_find(const struct pk_interner *interner, struct pk_str text);

void pk_interner_deinit(struct pk_interner *interner);

#endif
