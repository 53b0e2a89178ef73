/*
 * An open profile file. It stays open, and children inherit it, so a process that can no longer
 * open the name still has the file. The program may close the descriptor at any time, and put a
 * file of its own there, so it is checked before each use.
 */
#ifndef PK_RUNTIME_HANDLE_H
#define PK_RUNTIME_HANDLE_H

#include <sys/stat.h>

#include "runtime/hosted/file_name.h"

struct pk_rt_handle {
    int fd;            /* Zero if there is none. */
    bool is_temporary; /* Too many are open already. See pk_rt_handle_rest(). */
    dev_t device;
    ino_t inode;
};

/* ENODEV means that it is not a regular file. */
int pk_rt_handle_open(struct pk_rt_handle *handle, const struct pk_rt_place *place,
                      bool may_create);

/* Takes over any descriptor. */
void pk_rt_handle_adopt(struct pk_rt_handle *handle, int fd);

/* Whether the descriptor is still ours. If it is, `status` is the file's. */
bool pk_rt_handle_is_held(struct pk_rt_handle *handle, struct stat *status);

/* Opens the same file again if the program has closed it. ESTALE: the name leads to another. */
int pk_rt_handle_regain(struct pk_rt_handle *handle, const struct pk_rt_place *place);

/* Whether the file has left its place, as far as this process can safely tell. */
bool pk_rt_handle_is_displaced(struct pk_rt_handle *handle, const struct pk_rt_place *place);

/* Closes a descriptor that is not to be kept between uses. */
void pk_rt_handle_rest(struct pk_rt_handle *handle);

/* The handle still knows which file it was. */
void pk_rt_handle_close(struct pk_rt_handle *handle);

static inline bool pk_rt_handle_is_on(const struct pk_rt_handle *handle, const struct stat *file) {
    return file->st_dev == handle->device && file->st_ino == handle->inode;
}

#endif
