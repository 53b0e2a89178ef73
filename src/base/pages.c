#include "base/pages.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/parallel.h"

/* Linux 5.14 has it, but older C libraries lack the name. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { SMALLEST_HINTED_SIZE = 2 << 20, PREPARED_PER_TASK = 256 << 10 };

void pk_prefer_huge_pages(void *array, size_t size) {
    if (size < SMALLEST_HINTED_SIZE)
        return;
    /* Rounding outward covers malloc's whole mapping, which realloc can then still move. */
    const size_t slack = (uintptr_t)array % (size_t)sysconf(_SC_PAGESIZE);
    madvise((void *)((uintptr_t)array - slack), size + slack, MADV_HUGEPAGE);
}

static struct pk_error *prepare_part(void *first_page, size_t task, unsigned worker) {
    (void)worker;
    madvise((char *)first_page + (task * PREPARED_PER_TASK), PREPARED_PER_TASK,
            MADV_POPULATE_WRITE);
    return NULL;
}

void pk_prepare_pages(uint64_t threads, void *array, size_t size) {
    if (size < PREPARED_PER_TASK)
        return;
    const size_t slack = (uintptr_t)array % (size_t)sysconf(_SC_PAGESIZE);
    pk_error_free(pk_parallel_for(threads, size / PREPARED_PER_TASK, prepare_part,
                                  (void *)((uintptr_t)array - slack)));
}

void pk_return_free_memory(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
