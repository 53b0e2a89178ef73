/* Fetches builds from the debuginfod servers that DEBUGINFOD_URLS names. */
#ifndef PK_FLEET_SERVERS_H
#define PK_FLEET_SERVERS_H

#include <stdbool.h>

#include "base/error.h"

enum pk_served_file { PK_SERVED_PROGRAM, PK_SERVED_DEBUG_FILE };

bool pk_has_debuginfod_servers(void);

/*
 * `*path` is the copy in libdebuginfod's cache, for the caller to free. It stays null if no server
 * has the file. `build_id` is in hexadecimal.
 */
PK_NODISCARD struct pk_error *pk_fetch_by_build_id(const char *build_id, enum pk_served_file file,
                                                   char **path);

#endif
