/* Checked allocation, and freeing at the end of a scope. */
#ifndef PK_BASE_MEMORY_H
#define PK_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#include "base/error.h"

/* As calloc(), but a count of zero succeeds too. */
void *pk_calloc(size_t count, size_t size);

/* Points `*pointer` at `count` zeroed items: PK_TRY(pk_allocate(&rows, n)). Release with free(). */
#define pk_allocate(pointer, count)                                                                \
    ((*(pointer) = pk_calloc((count), sizeof **(pointer))) ? NULL : pk_error_no_memory())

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
