#include "base/replace.h"

#include <string.h>
#include <sys/stat.h>

static bool is_file(const char *path, struct stat *status) {
    return path && strcmp(path, "-") != 0 && stat(path, status) == 0 && S_ISREG(status->st_mode);
}

bool pk_is_same_file(const char *path, const char *other) {
    struct stat first, second;
    return is_file(path, &first) && is_file(other, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

struct pk_error *pk_refuse_to_replace(const char *output, const char *const *inputs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (pk_is_same_file(output, inputs[i]))
            return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "name another output",
                                "%s: the output would replace an input", output);
    return NULL;
}
