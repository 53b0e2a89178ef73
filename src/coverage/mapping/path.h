/* Source paths, handled as text: the files need not be on this machine. */
#ifndef PK_COVERAGE_MAPPING_PATH_H
#define PK_COVERAGE_MAPPING_PATH_H

#include "base/arena.h"

static inline bool pk_path_is_absolute(struct pk_str path) {
    return path.size && path.data[0] == '/';
}

/*
 * `folder/path` without `.`, `..` where a name comes before it, and extra slashes. Either may be
 * empty. The result lives in `arena`, and is followed by a null byte.
 */
PK_NODISCARD struct pk_error *pk_path_join(struct pk_arena *arena, struct pk_str folder,
                                           struct pk_str path, struct pk_str *joined);

#endif
