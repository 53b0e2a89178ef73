#include "base/arena.h"

#include <stdlib.h>

#include "base/number.h"
#include "base/pages.h"

enum { ALIGNMENT = 8, FIRST_BLOCK_SIZE = 4 << 10, LARGEST_BLOCK_SIZE = 8 << 20 };

struct pk_arena_block {
    struct pk_arena_block *previous;
    _Alignas(ALIGNMENT) char bytes[];
};

static char *add_block(struct pk_arena *arena, size_t size) {
    struct pk_arena_block *const block = malloc(sizeof *block + size);
    if (!block)
        return NULL;
    pk_prefer_huge_pages(block, size);
    block->previous = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

void *pk_arena_allocate(struct pk_arena *arena, size_t size) {
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (pk_max(size, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    arena->size += size;
    if (size > arena->left) {
        const size_t block_size = pk_max(arena->next_block_size, FIRST_BLOCK_SIZE);
        /* A large request gets a block of its own, so the current one is not wasted. */
        if (size > block_size / 4)
            return add_block(arena, size);
        char *const bytes = add_block(arena, block_size);
        if (!bytes)
            return NULL;
        arena->next = bytes;
        arena->left = block_size;
        arena->next_block_size = pk_min(block_size * 2, LARGEST_BLOCK_SIZE);
    }
    char *const result = arena->next;
    arena->next += size;
    arena->left -= size;
    return result;
}

struct pk_error *pk_arena_copy(struct pk_arena *arena, struct pk_str text, struct pk_str *copy) {
    char *const bytes = pk_arena_allocate(arena, text.size + 1);
    if (!bytes)
        return pk_error_no_memory();
    if (text.size)
        memcpy(bytes, text.data, text.size);
    bytes[text.size] = '\0';
    *copy = (struct pk_str){bytes, text.size};
    return NULL;
}

void pk_arena_take_over(struct pk_arena *arena, struct pk_arena *other) {
    struct pk_arena_block **last = &other->blocks;
    while (*last)
        last = &(*last)->previous;
    *last = arena->blocks;
    arena->blocks = other->blocks;
    arena->size += other->size;
    *other = (struct pk_arena){0};
}

void pk_arena_deinit(struct pk_arena *arena) {
    while (arena->blocks) {
        struct pk_arena_block *const block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct pk_arena){0};
}
