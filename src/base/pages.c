#include "base/pages.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/number.h"

enum { HUGE_PAGE_SIZE = 2 << 20, LARGEST_COPIED_SIZE = 8 << 20 };

void pk_prefer_huge_pages(void *array, size_t size) {
    if (size < HUGE_PAGE_SIZE)
        return;
    /* Rounding outward covers malloc's whole mapping, which realloc can then still move. */
    const size_t slack = (uintptr_t)array % (size_t)sysconf(_SC_PAGESIZE);
    madvise((void *)((uintptr_t)array - slack), size + slack, MADV_HUGEPAGE);
}

void *pk_malloc_huge(size_t count, size_t size) {
    if (__builtin_mul_overflow(count, size, &size) || size > SIZE_MAX / 2)
        return NULL;
    /* A huge page must be aligned and whole. One is taken if three quarters of it will be used. */
    const size_t huge_size = (size + (HUGE_PAGE_SIZE / 4)) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE;
    if (!huge_size)
        return malloc(pk_max(size, 1));
    void *array;
    if (posix_memalign(&array, HUGE_PAGE_SIZE, pk_max(size, huge_size)) != 0)
        return NULL;
    pk_prefer_huge_pages(array, huge_size);
    return array;
}

void *pk_vector_grow_hinted(void *items, size_t *capacity, size_t count, size_t extra,
                            size_t item_size) {
    void *const grown = pk_vector_grow(items, capacity, count, extra, item_size);
    if (grown)
        pk_prefer_huge_pages(grown, *capacity * item_size);
    return grown;
}

void *pk_vector_grow_huge(void *items, size_t *capacity, size_t count, size_t extra,
                          size_t item_size) {
    /* realloc() loses the alignment, but it moves a long array without holding it twice. */
    if (count * item_size > LARGEST_COPIED_SIZE)
        return pk_vector_grow_hinted(items, capacity, count, extra, item_size);
    const size_t grown_capacity = pk_max(pk_saturating_add(count, extra), *capacity * 2);
    void *const grown = pk_malloc_huge(grown_capacity, item_size);
    if (!grown)
        return NULL;
    if (count)
        memcpy(grown, items, count * item_size);
    free(items);
    *capacity = grown_capacity;
    return grown;
}

void pk_return_free_memory(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
