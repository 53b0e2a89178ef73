/* Looking for a file that goes with a binary, in several places. */
#ifndef PK_OBJECT_SEARCH_H
#define PK_OBJECT_SEARCH_H

#include "object/object.h"

/* The folder of a file, with links followed. The caller frees it. */
PK_NODISCARD struct pk_error *pk_folder_of(const char *path, char **folder);

/*
 * Opens the file alone, at a path that is made as by printf(). `object` stays closed if there is
 * none. It stays so too if the file cannot be used, and then the first reason is kept in `*reason`.
 * Only a failure of the machine is returned.
 */
PK_NODISCARD PK_PRINTF(3) struct pk_error *pk_try_object(struct pk_object *object,
                                                         struct pk_error **reason,
                                                         const char *format, ...);

/* Keeps `error` in `*reason` if it is the first, or frees it. A lack of memory is returned. */
PK_NODISCARD struct pk_error *pk_keep_reason(struct pk_error **reason, struct pk_error *error);

#endif
