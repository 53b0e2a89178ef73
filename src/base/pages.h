/* Huge pages for large arrays. Filling one takes a 512th of the page faults. */
#ifndef PK_BASE_PAGES_H
#define PK_BASE_PAGES_H

#include "base/vector.h"

/* Only a hint, for memory that is about to be filled. Small arrays are left alone. */
void pk_prefer_huge_pages(void *array, size_t size);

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
