/* Many small allocations that never move and are freed together. A zeroed arena is empty. */
#ifndef PK_BASE_ARENA_H
#define PK_BASE_ARENA_H

#include "base/error.h"
#include "base/span.h"

struct pk_arena {
    struct pk_arena_block *blocks;
    char *next;
    size_t left;
    size_t next_block_size;
    size_t size; /* Of all that was allocated. */
};

/* Uninitialised memory, aligned to 8. Null when memory runs out. */
void *pk_arena_allocate(struct pk_arena *arena, size_t size);

/* The copy is followed by a null byte. */
PK_NODISCARD struct pk_error *pk_arena_copy(struct pk_arena *arena, struct pk_str text,
                                            struct pk_str *copy);

/* What was allocated in `other` now lasts as long as `arena`. `other` is left empty. */
void pk_arena_take_over(struct pk_arena *arena, struct pk_arena *other);

void pk_arena_deinit(struct pk_arena *arena);

#endif
