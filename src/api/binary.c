#include "api/handle.h"

#include <errno.h>
#include <sys/stat.h>

#include "object/object.h"

/* libelf and libdw fill their handles as they are asked, so an open file could not be shared. */
struct pk_binary {
    char *path;
    struct stat status;
    struct pk_writer build_id;
};

PK_DEFINE_HANDLE_CLEANUP(struct pk_binary, pk_binary_free)

struct pk_error *pk_binary_open(const char *path, struct pk_binary **binary) {
    PK_CLEANUP(pk_object_close) struct pk_object object = {0};
    PK_TRY(pk_object_open_alone(&object, path));
    PK_CLEANUP(pk_binary_free_pointer) struct pk_binary *made = NULL;
    PK_TRY(pk_allocate(&made, 1));
    if (fstat(object.fd, &made->status) != 0)
        return pk_error_system(errno, path, "read");
    made->path = strdup(path);
    if (!made->path)
        return pk_error_no_memory();
    pk_write_hex_bytes(&made->build_id, object.build_id);
    pk_write_char(&made->build_id, 0);
    PK_TRY(pk_writer_flush(&made->build_id));
    *binary = PK_TAKE(made);
    return NULL;
}

const char *pk_binary_build_id(const struct pk_binary *binary) {
    return (const char *)binary->build_id.data;
}

struct pk_error *pk_binary_path(const struct pk_binary *binary, const char **path) {
    *path = binary ? binary->path : NULL;
    if (!binary)
        return NULL;
    struct stat now;
    if (stat(binary->path, &now) != 0)
        return pk_error_system(errno, binary->path, "open");
    const struct stat *const then = &binary->status;
    if (now.st_dev == then->st_dev && now.st_ino == then->st_ino && now.st_size == then->st_size &&
        now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec)
        return NULL;
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(binary->path),
                        "keep each build under a name of its own, or open it again",
                        "the file has changed since it was opened");
}

void pk_binary_free(struct pk_binary *binary) {
    if (!binary)
        return;
    pk_writer_deinit(&binary->build_id);
    free(binary->path);
    free(binary);
}
