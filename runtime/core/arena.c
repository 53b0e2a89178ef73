#include "runtime/core/arena.h"

#include "wire/endian.h"

struct pk_rt_chunk {
    struct pk_rt_chunk *older;
    size_t size, used; /* Both include this header. */
    uint64_t memory[];
};

static void *take_from(struct pk_rt_chunk *chunk, size_t size) {
    size_t used = PK_RT_LOAD(&chunk->used);
    while (size <= chunk->size - used)
        if (PK_RT_PUBLISH(&chunk->used, &used, used + size))
            return (uint8_t *)chunk + used;
    return NULL;
}

void *pk_rt_allocate(struct pk_rt_arena *arena, size_t size) {
    size += pk_padding_to_8(size);
    struct pk_rt_chunk *chunk = PK_RT_LOAD(&arena->newest);
    void *const taken = chunk ? take_from(chunk, size) : NULL;
    if (taken)
        return taken;

    const struct pk_rt_span memory = pk_rt_get_memory(sizeof *chunk + size);
    if (!memory.data)
        return NULL;
    chunk = (struct pk_rt_chunk *)memory.data;
    chunk->size = memory.size;
    chunk->used = sizeof *chunk + size;
    while (!PK_RT_PUBLISH(&arena->newest, &chunk->older, chunk))
        continue;
    return chunk->memory;
}

void pk_rt_arena_deinit(struct pk_rt_arena *arena) {
    while (arena->newest) {
        struct pk_rt_chunk *const chunk = arena->newest;
        arena->newest = chunk->older;
        pk_rt_put_memory((struct pk_rt_span){(uint8_t *)chunk, chunk->size});
    }
}
