/*
 * A hash index over rows that live in the caller's own array. It stores only row numbers, so a key
 * can be any mix of the row's fields, and the caller compares them. A zeroed index is empty.
 *
 *     for (struct pk_lookup at = pk_index_lookup(&index, hash); pk_lookup_next(&at);)
 *         if (rows[at.row].key == key)
 *             return at.row;
 *     PK_TRY(pk_index_insert(&index, hash, new_row));
 */
#ifndef PK_BASE_INDEX_H
#define PK_BASE_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Stands for "no row" wherever rows are numbered in 32 bits. */
#define PK_NONE UINT32_MAX

struct pk_index_slot {
    uint32_t hash;
    uint32_t row_plus_one; /* Zero in an empty slot. */
};

struct pk_index {
    struct pk_index_slot *slots;
    size_t capacity; /* Zero or a power of two. */
    size_t count;
};

struct pk_lookup {
    const struct pk_index *index;
    size_t position;
    uint32_t hash;
    uint32_t row;
};

/* The low 32 bits of `hash` must be well mixed. */
static inline struct pk_lookup pk_index_lookup(const struct pk_index *index, uint64_t hash) {
    return (struct pk_lookup){index, (uint32_t)hash, (uint32_t)hash, PK_NONE};
}

/* Moves to the next row that may have the key. */
static inline bool pk_lookup_next(struct pk_lookup *lookup) {
    if (!lookup->index->slots)
        return false;
    for (;;) {
        const struct pk_index_slot slot =
            lookup->index->slots[lookup->position++ & (lookup->index->capacity - 1)];
        if (!slot.row_plus_one)
            return false;
        if (slot.hash == lookup->hash) {
            lookup->row = slot.row_plus_one - 1;
            return true;
        }
    }
}

/* Asks for the cache line that a lookup of `hash` will start at. */
static inline void pk_index_prefetch(const struct pk_index *index, uint64_t hash) {
    if (index->slots)
        __builtin_prefetch(&index->slots[(uint32_t)hash & (index->capacity - 1)]);
}

/* How many rows it can hold before it has to grow. */
static inline size_t pk_index_room(const struct pk_index *index) { return index->capacity / 8 * 5; }

/* Makes room for `extra` more rows. */
PK_NODISCARD struct pk_error *pk_index_reserve(struct pk_index *index, size_t extra);

/* Does not look for an equal key. Fails if `row` does not fit 31 bits. */
PK_NODISCARD struct pk_error *pk_index_insert(struct pk_index *index, uint64_t hash, size_t row);

void pk_index_deinit(struct pk_index *index);

#endif
