#include "cli/installation.h"

#include <errno.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_in(const char *program_folder, const char *libdir, const char *name,
                  struct installed_file *file) {
    char directory[2 * PATH_MAX];
    snprintf(directory, sizeof directory, "%s/%s/profkit", program_folder, libdir);
    if (!realpath(directory, file->directory))
        return false;
    snprintf(file->path, sizeof file->path, "%s/%s", file->directory, name);
    return access(file->path, R_OK) == 0;
}

/* Looks where a build tree has it, and then where an installation does. */
struct pk_error *find_installed(const char *name, struct installed_file *file) {
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return pk_error_system(errno, "/proc/self/exe", "find the program");
    const char *const folder = dirname(program);
    if (is_in(folder, "lib", name, file) || is_in(folder, PROFKIT_TO_LIBDIR, name, file))
        return NULL;
    return pk_error_new(PK_ERROR_SYSTEM, pk_in_file(folder),
                        "build it with `make`, and copy it with `make install`",
                        "a part of profkit is missing: %s is in neither lib/profkit nor %s/profkit",
                        name, PROFKIT_TO_LIBDIR);
}
