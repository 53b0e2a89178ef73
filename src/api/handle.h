/* What stands behind the public interface's handles and structures. */
#ifndef PK_API_HANDLE_H
#define PK_API_HANDLE_H

#include <profkit/profkit.h>

#include "base/arena.h"
#include "profile/kind.h"

struct pk_profile {
    struct pk_any_profile any;
    const char *name; /* For messages. It lies in `names`. */
    uint32_t threads;
    PK_VECTOR(struct pk_profile_function) functions;
    struct pk_arena names;
};

PK_DEFINE_HANDLE_CLEANUP(struct pk_profile, pk_profile_free)

/* An empty profile. Once its model is filled, pk_profile_list_functions() completes it. */
PK_NODISCARD struct pk_error *pk_profile_new(const struct pk_kind *kind, const char *name,
                                             uint32_t threads, struct pk_profile **made);

PK_NODISCARD struct pk_error *pk_profile_list_functions(struct pk_profile *profile);

/* The commands' jobs read files. This makes one in `buffer`, which must outlive `input`. */
PK_NODISCARD struct pk_error *pk_profile_as_input(const struct pk_profile *profile,
                                                  struct pk_writer *buffer, struct pk_input *input);

/* Null data would mean a file. */
static inline struct pk_bytes pk_input_bytes(const void *data, size_t size) {
    return (struct pk_bytes){size ? data : "", size};
}

/* Checks that the file is still the one that was opened. A null binary gives a null path. */
PK_NODISCARD struct pk_error *pk_binary_path(const struct pk_binary *binary, const char **path);

/*
 * Copies a caller's options, which may be null or from another release, over zeroed ones of our
 * size. Fails if they set a field that we do not know.
 */
PK_NODISCARD struct pk_error *pk_copy_options(void *ours, size_t size, const void *theirs);

/* Checks a caller's structure for results, before any output is touched. `what` is its name. */
PK_NODISCARD struct pk_error *pk_check_result_size(const void *theirs, const char *what);

/* Fills as much of such a structure as both sides know, and zeroes the rest. */
void pk_copy_result(void *theirs, const void *ours, size_t size);

#endif
