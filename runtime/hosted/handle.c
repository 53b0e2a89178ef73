#include "runtime/hosted/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/hosted/confinement.h"
#include "runtime/hosted/system.h"

/* It is moved up, so that the program's files get their usual numbers. Ours take at most an eighth
 * of all. */
void pk_rt_handle_adopt(struct pk_rt_handle *handle, int fd) {
    enum { USUAL_LIMIT = 1024 };
    struct stat status = {0};
    fstat(fd, &status);
    *handle = (struct pk_rt_handle){.device = status.st_dev, .inode = status.st_ino};
    struct rlimit limit = {USUAL_LIMIT};
    getrlimit(RLIMIT_NOFILE, &limit);
    const int first = (limit.rlim_cur < USUAL_LIMIT ? (int)limit.rlim_cur : USUAL_LIMIT) / 2;
    const int moved = fcntl(fd, F_DUPFD_CLOEXEC, first);
    handle->is_temporary = moved <= STDERR_FILENO || moved >= first + first / 4;
    handle->fd = handle->is_temporary ? fd : moved;
    if (moved >= 0)
        close(handle->is_temporary ? moved : fd);
}

int pk_rt_handle_open(struct pk_rt_handle *handle, const struct pk_rt_place *place,
                      bool may_create) {
    const char *const path = pk_rt_place_path(place);
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
    int fd;
    PK_RT_TRY(pk_rt_open(path, O_RDWR | (may_create ? O_CREAT : 0), &fd));
    pk_rt_note_freedom();
    fstat(fd, &status);
    /* A strict umask would keep even its owner from reading a new file, or adding to it. */
    const mode_t needed = S_IRUSR | S_IWUSR;
    if (!status.st_size && (status.st_mode & needed) != needed)
        fchmod(fd, status.st_mode | needed);
    pk_rt_handle_adopt(handle, fd);
    return 0;
}

bool pk_rt_handle_is_held(struct pk_rt_handle *handle, struct stat *status) {
    if (handle->fd && (fstat(handle->fd, status) || !pk_rt_handle_is_on(handle, status)))
        handle->fd = 0;
    return handle->fd != 0;
}

int pk_rt_handle_regain(struct pk_rt_handle *handle, const struct pk_rt_place *place) {
    struct stat status;
    if (pk_rt_handle_is_held(handle, &status))
        return 0;
    if (pk_rt_is_confined())
        return EPERM;
    struct pk_rt_handle found;
    const int error = pk_rt_handle_open(&found, place, false);
    if (error)
        return error == ENOENT ? ESTALE : error;
    if (found.device != handle->device || found.inode != handle->inode) {
        pk_rt_handle_close(&found);
        return ESTALE;
    }
    *handle = found;
    return 0;
}

bool pk_rt_handle_is_displaced(struct pk_rt_handle *handle, const struct pk_rt_place *place) {
    struct stat status;
    if (pk_rt_handle_is_held(handle, &status) && !status.st_nlink)
        return true;
    if (pk_rt_is_confined())
        return false;
    if (stat(pk_rt_place_path(place), &status))
        return errno == ENOENT;
    return !pk_rt_handle_is_on(handle, &status);
}

void pk_rt_handle_rest(struct pk_rt_handle *handle) {
    if (handle->is_temporary)
        pk_rt_handle_close(handle);
}

void pk_rt_handle_close(struct pk_rt_handle *handle) {
    struct stat status;
    if (pk_rt_handle_is_held(handle, &status))
        close(handle->fd);
    handle->fd = 0;
}
