/* A map from 64-bit keys to 64-bit values that keeps insertion order. A zeroed map is empty. */
#ifndef PK_BASE_MAP_H
#define PK_BASE_MAP_H

#include "base/hash.h"
#include "base/index.h"
#include "base/sort.h"
#include "base/vector.h"

struct pk_map {
    PK_VECTOR(struct pk_pair) pairs;
    struct pk_index index;
};

/* Null if absent. The pointer holds until the next insertion. */
static inline uint64_t *pk_map_find(const struct pk_map *map, uint64_t key) {
    for (struct pk_lookup at = pk_index_lookup(&map->index, pk_hash_u64(key)); pk_lookup_next(&at);)
        if (map->pairs.items[at.row].key == key)
            return &map->pairs.items[at.row].value;
    return NULL;
}

/* The key must be absent. */
PK_NODISCARD struct pk_error *pk_map_insert(struct pk_map *map, uint64_t key, uint64_t value);

/* Adds to the key's value, which starts at zero. The sum saturates. */
PK_NODISCARD struct pk_error *pk_map_add(struct pk_map *map, uint64_t key, uint64_t amount);

void pk_map_deinit(struct pk_map *map);

#endif
