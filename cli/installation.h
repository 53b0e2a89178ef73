/* Finds profkit's own files from where the program is, so that an installation can be moved. */
#ifndef CLI_INSTALLATION_H
#define CLI_INSTALLATION_H

#include <limits.h>

#include "base/error.h"

struct installed_file {
    char directory[PATH_MAX]; /* LIBDIR/profkit, in full. */
    char path[PATH_MAX + 64];
};

PK_NODISCARD struct pk_error *find_installed(const char *name, struct installed_file *file);

#endif
