#include "base/pages.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALLEST_HINTED_SIZE = 2 << 20 };

void pk_prefer_huge_pages(void *array, size_t size) {
    if (size < SMALLEST_HINTED_SIZE)
        return;
    /* Rounding outward covers malloc's whole mapping, which realloc can then still move. */
    const size_t slack = (uintptr_t)array % (size_t)sysconf(_SC_PAGESIZE);
    madvise((void *)((uintptr_t)array - slack), size + slack, MADV_HUGEPAGE);
}

void pk_return_free_memory(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
