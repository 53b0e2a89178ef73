#include "object/search.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct pk_error *pk_folder_of(const char *path, char **folder) {
    *folder = realpath(path, NULL);
    if (*folder)
        *strrchr(*folder, '/') = 0;
    else /* As for a file that is open but deleted. */
        *folder = strdup(".");
    return *folder ? NULL : pk_error_no_memory();
}

struct pk_error *pk_keep_reason(struct pk_error **reason, struct pk_error *error) {
    if (error && error->code == PK_ERROR_NO_MEMORY)
        return error;
    if (*reason)
        pk_error_free(error);
    else
        *reason = error;
    return NULL;
}

struct pk_error *pk_try_object(struct pk_object *object, struct pk_error **reason,
                               const char *format, ...) {
    PK_AUTO_FREE char *path = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&path, format, arguments);
    va_end(arguments);
    if (size < 0) {
        path = NULL;
        return pk_error_no_memory();
    }
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    if (access(path, R_OK) != 0)
        return pk_keep_reason(reason, pk_error_system(errno, path, "open"));
    struct pk_error *const error = pk_object_open_alone(object, path);
    if (error)
        return error->code == PK_ERROR_SYSTEM ? error : pk_keep_reason(reason, error);
    object->owned_path = PK_TAKE(path);
    return NULL;
}
