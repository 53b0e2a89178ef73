/* Keeps an output from replacing a file that the same job reads. */
#ifndef PK_BASE_REPLACE_H
#define PK_BASE_REPLACE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* Either path may be null. */
bool pk_is_same_file(const char *path, const char *other);

/* For an output of another kind than the inputs. Any of the paths may be null. */
PK_NODISCARD struct pk_error *pk_refuse_to_replace(const char *output, const char *const *inputs,
                                                   size_t count);

#endif
