/* The inputs of a merge. */
#ifndef PK_PROFILE_INPUT_H
#define PK_PROFILE_INPUT_H

#include "base/file.h"
#include "base/reporter.h"
#include "profile/format.h"

struct pk_input {
    const char *path;
    uint64_t weight;       /* At least 1. */
    struct pk_bytes bytes; /* If `data` is set, this is the content and `path` only names it. */
    bool is_from_folder;   /* Nobody named it, and running programs may rename or remove it. */
    bool is_never_mapped;  /* For a process that does not handle SIGBUS. */
};

/* `path` may be null. */
bool pk_has_extension(const char *path, const char *extension);

/* May be called more than once for an input. */
PK_NODISCARD struct pk_error *pk_input_open(const struct pk_input *input, struct pk_file *file);

/* Whether it is a pool that the runtime found damaged, and replaced. It cannot be opened. */
bool pk_input_is_set_aside(const struct pk_input *input);

/* An input that cannot be opened is of no known format. Whoever reads it will report why. */
PK_NODISCARD struct pk_error *pk_input_format(const struct pk_input *input,
                                              const struct pk_format **format);

/* Whether an error in reading an input is about that input, and not the machine or the request. */
bool pk_is_fault_of_input(const struct pk_error *error);

#endif
