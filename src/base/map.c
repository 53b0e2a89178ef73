#include "base/map.h"

#include "base/number.h"

struct pk_error *pk_map_insert(struct pk_map *map, uint64_t key, uint64_t value) {
    PK_TRY(pk_vector_reserve(&map->pairs, 1));
    PK_TRY(pk_index_insert(&map->index, pk_hash_u64(key), map->pairs.count));
    map->pairs.items[map->pairs.count++] = (struct pk_pair){key, value};
    return NULL;
}

struct pk_error *pk_map_add(struct pk_map *map, uint64_t key, uint64_t amount) {
    uint64_t *const value = pk_map_find(map, key);
    if (!value)
        return pk_map_insert(map, key, amount);
    *value = pk_saturating_add(*value, amount);
    return NULL;
}

void pk_map_deinit(struct pk_map *map) {
    pk_vector_deinit(&map->pairs);
    pk_index_deinit(&map->index);
}
