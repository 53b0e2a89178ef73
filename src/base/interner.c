#include "base/interner.h"

#include "base/hash.h"

static uint32_t find(const struct pk_interner *interner, struct pk_str text, uint64_t hash) {
    for (struct pk_lookup at = pk_index_lookup(&interner->index, hash); pk_lookup_next(&at);)
        if (pk_str_equal(interner->strings.items[at.row], text))
            return at.row;
    return PK_NONE;
}

uint32_t pk_interner_find(const struct pk_interner *interner, struct pk_str text) {
    return find(interner, text, pk_hash_bytes(text.data, text.size));
}

struct pk_error *pk_intern(struct pk_interner *interner, struct pk_str text, uint32_t *number) {
    const uint64_t hash = pk_hash_bytes(text.data, text.size);
    uint32_t found = find(interner, text, hash);
    if (found == PK_NONE) {
        found = (uint32_t)interner->strings.count;
        PK_TRY(pk_vector_reserve(&interner->strings, 1));
        PK_TRY(pk_arena_copy(&interner->arena, text, &interner->strings.items[found]));
        PK_TRY(pk_index_insert(&interner->index, hash, found));
        interner->strings.count++;
    }
    *number = found;
    return NULL;
}

void pk_interner_deinit(struct pk_interner *interner) {
    pk_vector_deinit(&interner->strings);
    pk_index_deinit(&interner->index);
    pk_arena_deinit(&interner->arena);
}
