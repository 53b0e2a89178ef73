/* Large arrays with fewer page faults, which can be a third of a short job. */
#ifndef PK_BASE_PAGES_H
#define PK_BASE_PAGES_H

#include "base/vector.h"

/* Only a hint, for memory that is about to be filled. Small arrays are left alone. */
void pk_prefer_huge_pages(void *array, size_t size);

/*
 * Also a hint: has the kernel supply the pages of an array that one thread is about to fill. That
 * costs less than a fault for each, and threads can share it.
 */
void pk_prepare_pages(uint64_t threads, void *array, size_t size);

/* As pk_vector_reserve(), for room that is sure to be filled. */
#define pk_vector_prepare(threads, vector, extra)                                                  \
    ({                                                                                             \
        const size_t prepared_ = (extra);                                                          \
        struct pk_error *const unprepared_ = pk_vector_reserve(vector, prepared_);                 \
        if (!unprepared_)                                                                          \
            pk_prepare_pages(threads, (vector)->items + (vector)->count,                           \
                             prepared_ * sizeof *(vector)->items);                                 \
        unprepared_;                                                                               \
    })

/* Between the steps of a job: other threads would not reuse what these have freed. */
void pk_return_free_memory(void);

/* As pk_vector_reserve(), with that hint. */
#define pk_vector_reserve_large(vector, extra)                                                     \
    ({                                                                                             \
        const size_t capacity_before_ = (vector)->capacity;                                        \
        struct pk_error *const refused_ = pk_vector_reserve(vector, extra);                        \
        if ((vector)->capacity != capacity_before_)                                                \
            pk_prefer_huge_pages((vector)->items, (vector)->capacity * sizeof *(vector)->items);   \
        refused_;                                                                                  \
    })

#endif
