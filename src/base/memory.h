/* Checked allocation, and freeing at the end of a scope. */
#ifndef PK_BASE_MEMORY_H
#define PK_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#include "base/error.h"

enum { PK_CACHE_LINE = 64 };

/* As calloc(), but a count of zero succeeds too. */
void *pk_calloc(size_t count, size_t size);

/* Points `*pointer` at `count` zeroed items: PK_TRY(pk_allocate(&rows, n)). Release with free(). */
#define pk_allocate(pointer, count)                                                                \
    ((*(pointer) = pk_calloc((count), sizeof **(pointer))) ? NULL : pk_error_no_memory())

/*
 * For a loop that reads a mapped file in order. The processor's own prefetching stops at each page
 * boundary; this looks past it. Any address is harmless.
 */
static inline void pk_prefetch_stream(const void *position) {
    enum { DISTANCE = 2048 };
    __builtin_prefetch((const void *)((uintptr_t)position + DISTANCE));
}

/* Fetches as much as most mangled names take. A loop to the true end would cost more. */
PK_PREFETCHER static inline void pk_prefetch_name(const char *name) {
    for (uintptr_t line = 0; line < 4; line++)
        __builtin_prefetch((const void *)((uintptr_t)name + (line * PK_CACHE_LINE)));
}

/* Frees the pointer that `pointer_address` points at, and clears it. */
void pk_free_pointer(void *pointer_address);

#define PK_AUTO_FREE PK_CLEANUP(pk_free_pointer)

/* Moves a pointer out of a variable that has a cleanup. */
#define PK_TAKE(variable)                                                                          \
    ({                                                                                             \
        __auto_type const taken_ = (variable);                                                     \
        (variable) = NULL;                                                                         \
        taken_;                                                                                    \
    })

/* Defines `function_pointer`, so that PK_CLEANUP can release a handle that `function` frees. */
#define PK_DEFINE_HANDLE_CLEANUP(type, function)                                                   \
    static inline void function##_pointer(__typeof__(type) *const *handle) { function(*handle); }

#endif
