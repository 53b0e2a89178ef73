/*
 * Huge pages for large arrays. Filling fresh memory in small pages costs about ten times as much,
 * which is a third of a short job.
 */
#ifndef PK_BASE_PAGES_H
#define PK_BASE_PAGES_H

#include "base/vector.h"

/* Only a hint, for memory that is about to be filled. Small arrays are left alone. */
void pk_prefer_huge_pages(void *array, size_t size);

/* Aligned so that it can have them, for memory that will all be filled. Release it with free(). */
void *pk_malloc_huge(size_t count, size_t size);

/* As pk_allocate(), but with that, so the items are not zeroed. */
#define pk_allocate_huge(pointer, count)                                                           \
    ((*(pointer) = pk_malloc_huge((count), sizeof **(pointer))) ? NULL : pk_error_no_memory())

void *pk_vector_grow_hinted(void *items, size_t *capacity, size_t count, size_t extra,
                            size_t item_size);
void *pk_vector_grow_huge(void *items, size_t *capacity, size_t count, size_t extra,
                          size_t item_size);

/* As pk_vector_reserve(), with the hint alone: for an estimate. */
#define pk_vector_reserve_large(vector, extra)                                                     \
    pk_vector_reserve_by(pk_vector_grow_hinted, vector, extra)

/* As pk_vector_reserve(), for room that is sure to be filled. */
#define pk_vector_reserve_huge(vector, extra)                                                      \
    pk_vector_reserve_by(pk_vector_grow_huge, vector, extra)

/* Between the steps of a job: other threads would not reuse what these have freed. */
void pk_return_free_memory(void);

#endif
