/*
 * Growable typed arrays. A zeroed vector is empty.
 *
 *     PK_AUTO_VECTOR(struct row) rows = {0};
 *     PK_TRY(pk_vector_push(&rows, (struct row){.count = 1}));
 *
 * The macros evaluate their vector argument more than once.
 */
#ifndef PK_BASE_VECTOR_H
#define PK_BASE_VECTOR_H

#include <stddef.h>
#include <string.h>

#include "base/memory.h"

#define PK_VECTOR(type)                                                                            \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* A local vector that is freed at the end of its scope. */
#define PK_AUTO_VECTOR(type) PK_AUTO_FREE PK_VECTOR(type)

/* Returns storage for `count + extra` items, or null with `items` untouched. */
void *pk_vector_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size);

#define pk_vector_deinit(vector)                                                                   \
    do {                                                                                           \
        free((void *)(vector)->items);                                                             \
        memset((vector), 0, sizeof *(vector));                                                     \
    } while (0)

/* Makes room for `extra` more items. Afterwards `items` is not null. */
#define pk_vector_reserve(vector, extra)                                                           \
    ({                                                                                             \
        const size_t extra_ = (extra);                                                             \
        struct pk_error *unreserved_ = NULL;                                                       \
        if (PK_UNLIKELY(!(vector)->items || (vector)->capacity - (vector)->count < extra_)) {      \
            void *const grown_ = pk_vector_grow((void *)(vector)->items, &(vector)->capacity,      \
                                                (vector)->count, extra_, sizeof *(vector)->items); \
            if (grown_)                                                                            \
                (vector)->items = grown_;                                                          \
            else                                                                                   \
                unreserved_ = pk_error_no_memory();                                                \
        }                                                                                          \
        unreserved_;                                                                               \
    })

#define pk_vector_push(vector, ...)                                                                \
    ({                                                                                             \
        __typeof__(*(vector)->items) const pushed_ = (__VA_ARGS__);                                \
        struct pk_error *const unpushed_ = pk_vector_reserve(vector, 1);                           \
        if (!unpushed_)                                                                            \
            (vector)->items[(vector)->count++] = pushed_;                                          \
        unpushed_;                                                                                 \
    })

/* Adds `extra` zeroed items. */
#define pk_vector_extend(vector, extra)                                                            \
    ({                                                                                             \
        const size_t added_ = (extra);                                                             \
        struct pk_error *const unextended_ = pk_vector_reserve(vector, added_);                    \
        if (!unextended_) {                                                                        \
            memset((void *)((vector)->items + (vector)->count), 0,                                 \
                   added_ * sizeof *(vector)->items);                                              \
            (vector)->count += added_;                                                             \
        }                                                                                          \
        unextended_;                                                                               \
    })

/* Copies `extra` items from `source`, which must not lie in the vector. */
#define pk_vector_append(vector, source, extra)                                                    \
    ({                                                                                             \
        const size_t copied_ = (extra);                                                            \
        struct pk_error *const unappended_ = pk_vector_reserve(vector, copied_);                   \
        if (!unappended_ && copied_) {                                                             \
            memcpy((void *)((vector)->items + (vector)->count), (source),                          \
                   copied_ * sizeof *(vector)->items);                                             \
            (vector)->count += copied_;                                                            \
        }                                                                                          \
        unappended_;                                                                               \
    })

#endif
