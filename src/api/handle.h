/* What stands behind the public interface's handles and structures. */
#ifndef PK_API_HANDLE_H
#define PK_API_HANDLE_H

#include <profkit/profkit.h>

#include "base/arena.h"
#include "profile/kind.h"

struct pk_profile {
    struct pk_any_profile any;
    uint32_t threads;
    PK_VECTOR(struct pk_profile_function) functions;
    struct pk_arena names;
};

/* Fills `functions`. */
PK_NODISCARD struct pk_error *pk_profile_list_functions(struct pk_profile *profile);

/*
 * Copies a caller's options, which may be null or from another release, over zeroed ones of our
 * size. Fails if they set a field that we do not know.
 */
PK_NODISCARD struct pk_error *pk_copy_options(void *ours, size_t size, const void *theirs);

#endif
