/* The separate file that holds a stripped binary's symbols and debug information. */
#ifndef PK_OBJECT_DEBUG_FILE_H
#define PK_OBJECT_DEBUG_FILE_H

#include "object/object.h"

/*
 * Looks where debuggers do: by build ID under /usr/lib/debug, then for the name in .gnu_debuglink.
 * Finding none is no failure.
 */
PK_NODISCARD struct pk_error *pk_find_debug_file(struct pk_object *object);

/* Refuses a file of another build. */
PK_NODISCARD struct pk_error *pk_attach_debug_file(struct pk_object *object, const char *path);

#endif
