#include "base/vector.h"

#include "base/number.h"

void *pk_vector_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size) {
    size_t needed;
    if (__builtin_add_overflow(count, extra, &needed))
        return NULL;
    const size_t grown_capacity = pk_max(pk_max(needed, 4), *capacity * 2);
    void *const grown = reallocarray(items, grown_capacity, item_size);
    if (grown)
        *capacity = grown_capacity;
    return grown;
}
