/* Memory that is handed out without locks, so threads and signal handlers may all ask at once. */
#ifndef PK_RUNTIME_ARENA_H
#define PK_RUNTIME_ARENA_H

#include "runtime/core/platform.h"

struct pk_rt_arena {
    struct pk_rt_chunk *newest;
};

/* Zeroed and aligned to eight. Null if there is no more. */
void *pk_rt_allocate(struct pk_rt_arena *arena, size_t size);

void pk_rt_arena_deinit(struct pk_rt_arena *arena);

#endif
