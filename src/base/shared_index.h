/*
 * An index that threads fill and search side by side, without a lock. It does not grow meanwhile:
 * its owner reserves room first, and keeps its `count`.
 *
 *     rows[new_row] = ...;
 *     struct pk_lookup at = pk_index_lookup(&index, hash);
 *     while (pk_shared_next_or_insert(&at, new_row))
 *         if (rows[at.row].key == key)
 *             return at.row;
 *     return new_row;
 *
 * Whoever finds a row also sees what was written to it before it was inserted.
 */
#ifndef PK_BASE_SHARED_INDEX_H
#define PK_BASE_SHARED_INDEX_H

#include "base/index.h"

/* A slot as one word, which is read and written at once. */
union pk_shared_slot {
    struct pk_index_slot slot;
    uint64_t word;
};

static inline uint64_t *pk_shared_step(struct pk_lookup *lookup) {
    const struct pk_index *const index = lookup->index;
    return &((union pk_shared_slot *)index->slots)[lookup->position++ & (index->capacity - 1)].word;
}

static inline struct pk_index_slot pk_shared_load(struct pk_lookup *lookup) {
    return (union pk_shared_slot){.word = __atomic_load_n(pk_shared_step(lookup), __ATOMIC_ACQUIRE)}
        .slot;
}

/*
 * A row that may have the key, or PK_NONE. It looks only at the two likeliest slots, so it misses
 * about one key in ten, but it takes no branch.
 */
static inline uint32_t pk_shared_guess(const struct pk_index *index, uint64_t hash) {
    struct pk_lookup at = pk_index_lookup(index, hash);
    const struct pk_index_slot first = pk_shared_load(&at), second = pk_shared_load(&at);
    const uint32_t in_first = first.row_plus_one * (first.hash == at.hash);
    const uint32_t in_second = second.row_plus_one * (second.hash == at.hash);
    return (in_first > in_second ? in_first : in_second) - 1;
}

/* Asks for the slots that a guess will look at. */
PK_PREFETCHER static inline void pk_shared_prefetch(const struct pk_index *index, uint64_t hash) {
    __builtin_prefetch(&index->slots[hash & (index->capacity - 1)]);
    __builtin_prefetch(&index->slots[(hash + 1) & (index->capacity - 1)]);
}

/* As pk_lookup_next(), for an index that has slots. At the end, `row` is PK_NONE. */
static inline bool pk_shared_next(struct pk_lookup *lookup) {
    for (;;) {
        const struct pk_index_slot slot = pk_shared_load(lookup);
        lookup->row = slot.row_plus_one - 1;
        if (!slot.row_plus_one || slot.hash == lookup->hash)
            return slot.row_plus_one;
    }
}

/* The same, but where no more rows may have the key, it inserts `row`. */
static inline bool pk_shared_next_or_insert(struct pk_lookup *lookup, uint32_t row) {
    const union pk_shared_slot own = {{lookup->hash, row + 1}};
    for (;;) {
        union pk_shared_slot seen = {.word = 0};
        if (__atomic_compare_exchange_n(pk_shared_step(lookup), &seen.word, own.word, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return false;
        lookup->row = seen.slot.row_plus_one - 1;
        if (seen.slot.hash == lookup->hash)
            return true;
    }
}

/* As pk_index_reserve(), with threads to move the rows. No others may use the index meanwhile. */
PK_NODISCARD struct pk_error *pk_shared_reserve(struct pk_index *index, size_t extra,
                                                uint64_t threads);

#endif
