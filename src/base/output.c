#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"

enum { NEW_FILE_MODE = 0666, PERMISSION_BITS = 0777, MOST_LINKS = 40, MOST_NAME_TRIES = 1000 };

/* `name` in the directory that holds `path`. Null when memory runs out. */
static char *beside(const char *path, const char *name) {
    const char *const slash = strrchr(path, '/');
    const int directory_length = slash && name[0] != '/' ? (int)(slash - path) + 1 : 0;
    char *joined;
    return asprintf(&joined, "%.*s%s", directory_length, path, name) < 0 ? NULL : joined;
}

/* Such a link, as /dev/fd/N is, stands for an open file. Its text need not be a path to that file.
 */
static bool is_descriptor_link(const char *link) {
    PK_AUTO_FREE char *directory = beside(link, ".");
    struct statfs system;
    return directory && statfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Renaming over a symbolic link would replace the link, so find what it points at. */
static struct pk_error *follow_links(const char *path, char **destination, bool *is_descriptor) {
    PK_AUTO_FREE char *current = beside("", path);
    for (int links = 0; current && links < MOST_LINKS; links++) {
        char target[PATH_MAX];
        const ssize_t length = readlink(current, target, sizeof target - 1);
        *is_descriptor = length >= 0 && is_descriptor_link(current);
        if (length < 0 || *is_descriptor) {
            *destination = PK_TAKE(current);
            return NULL;
        }
        target[length] = '\0';
        char *const next = beside(current, target);
        free(current);
        current = next;
    }
    return pk_error_system(current ? ELOOP : ENOMEM, path, "create");
}

/* Creates a file of an unused name, or gives one to the nameless file that is already open. */
static struct pk_error *name_temporary(struct pk_output *output) {
    for (int attempt = 0; attempt < MOST_NAME_TRIES; attempt++) {
        char name[64];
        snprintf(name, sizeof name, PK_TEMPORARY_PREFIX "-%ld-%d", (long)getpid(), attempt);
        PK_AUTO_FREE char *path = beside(output->destination, name);
        if (!path)
            return pk_error_no_memory();
        int result;
        if (output->owns_fd) {
            snprintf(name, sizeof name, "/proc/self/fd/%d", output->writer.fd);
            result = linkat(AT_FDCWD, name, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
        } else {
            result = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
            output->writer.fd = result;
        }
        if (result >= 0) {
            output->owns_fd = true;
            output->temporary = PK_TAKE(path);
            return NULL;
        }
        if (errno != EEXIST)
            break;
    }
    return pk_error_system(errno, output->writer.path, "create");
}

/* A nameless file leaves nothing behind when we are killed, but not every file system has them. */
static struct pk_error *create_temporary(struct pk_output *output) {
    PK_AUTO_FREE char *directory = beside(output->destination, ".");
    if (!directory)
        return pk_error_no_memory();
    if (access("/proc/self/fd", F_OK) == 0) {
        output->writer.fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
        output->owns_fd = output->writer.fd >= 0;
    }
    return output->owns_fd ? NULL : name_temporary(output);
}

/* A container may have no directory at all that can be written, and then memory serves. */
static struct pk_error *create_temporary_elsewhere(struct pk_output *output) {
    const char *const directory = secure_getenv("TMPDIR");
    output->writer.fd =
        open(directory ? directory : P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (output->writer.fd < 0)
        output->writer.fd = memfd_create("profkit", MFD_CLOEXEC);
    output->owns_fd = output->writer.fd >= 0;
    output->is_copied_in = true;
    return output->owns_fd ? NULL : pk_error_system(errno, output->writer.path, "write");
}

/* Whether the directory or a mount forbids a new file of this name, though the old may be written.
 */
static bool forbids_replacing(int errno_value) {
    return errno_value == EACCES || errno_value == EPERM || errno_value == EROFS ||
           errno_value == EBUSY || errno_value == EXDEV;
}

static struct pk_error *prepare_to_replace(struct pk_output *output, const struct stat *old) {
    struct pk_error *const error = create_temporary(output);
    if (error && forbids_replacing(error->errno_value)) {
        pk_error_free(error);
        return create_temporary_elsewhere(output);
    }
    if (!error)
        fchmod(output->writer.fd, old->st_mode & PERMISSION_BITS);
    return error;
}

/* The descriptor of ours that a descriptor link stands for, or -1. */
static int own_descriptor(const char *link, const struct stat *file) {
    const char *const slash = strrchr(link, '/');
    uint64_t fd;
    struct stat own;
    return pk_parse_decimal(pk_str_of(slash ? slash + 1 : link), &fd) && fd <= INT_MAX &&
                   fstat((int)fd, &own) == 0 && own.st_dev == file->st_dev &&
                   own.st_ino == file->st_ino
               ? (int)fd
               : -1;
}

/* Logs and the standard streams are added to. Sockets and others' files cannot be opened anew. */
static bool must_write_through(int fd, const char *path, const struct stat *file) {
    return fd <= STDERR_FILENO || fcntl(fd, F_GETFL) & O_APPEND || S_ISSOCK(file->st_mode) ||
           access(path, W_OK) != 0;
}

struct pk_error *pk_output_open(struct pk_output *output, const char *path) {
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        *output = (struct pk_output){.writer = pk_writer_to_fd(STDOUT_FILENO, "standard output")};
        return NULL;
    }
    *output = (struct pk_output){.writer = pk_writer_to_fd(-1, path)};
    PK_AUTO_FREE char *destination = NULL;
    bool is_descriptor = false;
    PK_TRY(follow_links(path, &destination, &is_descriptor));
    struct stat old;
    if (stat(path, &old) != 0) {
        output->destination = PK_TAKE(destination);
        return create_temporary(output);
    }
    const int fd = is_descriptor ? own_descriptor(destination, &old) : -1;
    if (fd >= 0 && must_write_through(fd, path, &old)) {
        output->writer.fd = fd;
        return NULL;
    }
    if (!S_ISREG(old.st_mode)) {
        output->writer.fd = open(path, O_WRONLY | O_CLOEXEC);
        output->owns_fd = output->writer.fd >= 0;
        return output->owns_fd ? NULL : pk_error_system(errno, path, "write");
    }
    if (access(path, W_OK) != 0)
        return pk_error_system(errno, path, "write");
    output->destination = PK_TAKE(destination);
    return is_descriptor ? create_temporary_elsewhere(output) : prepare_to_replace(output, &old);
}

/* The space is claimed first, so that a full disk leaves the old content whole. */
static struct pk_error *copy_content(int from, int to, const char *path) {
    enum { CHUNK_SIZE = 256 << 10 };
    const off_t size = lseek(from, 0, SEEK_END);
    if (size < 0 || (size && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
                     (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)))
        return pk_error_system(errno, path, "write");
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = pk_writer_to_fd(to, path);
    for (off_t done = 0; done < size;) {
        uint8_t *const room = pk_writer_room(&out, CHUNK_SIZE);
        if (!room)
            break;
        const ssize_t got = pread(from, room, CHUNK_SIZE, done);
        if (got <= 0)
            return pk_error_system(got ? errno : EIO, path, "write");
        out.size += (size_t)got;
        done += got;
    }
    PK_TRY(pk_writer_flush(&out));
    return ftruncate(to, size) == 0 ? NULL : pk_error_system(errno, path, "write");
}

static struct pk_error *copy_in(const struct pk_output *output) {
    const char *const path = output->writer.path;
    const int to = open(output->destination, O_WRONLY | O_CLOEXEC);
    if (to < 0)
        return pk_error_system(errno, path, "write");
    struct pk_error *const error = copy_content(output->writer.fd, to, path);
    return close(to) == 0 || error ? error : pk_error_system(errno, path, "write");
}

/* Only root may give a file away, but others may keep its group. */
static bool keep_owner(const struct pk_output *output) {
    struct stat old;
    return stat(output->destination, &old) == 0 &&
           (fchown(output->writer.fd, old.st_uid, old.st_gid) == 0 ||
            fchown(output->writer.fd, (uid_t)-1, old.st_gid) == 0);
}

struct pk_error *pk_output_commit(struct pk_output *output) {
    PK_TRY(pk_writer_flush(&output->writer));
    if (!output->destination)
        return NULL;
    if (output->is_copied_in)
        return copy_in(output);
    if (!output->temporary)
        PK_TRY(name_temporary(output));
    keep_owner(output);
    /* Network file systems report a full disk only now. */
    output->owns_fd = false;
    if (close(output->writer.fd) != 0)
        return pk_error_system(errno, output->writer.path, "write");
    if (rename(output->temporary, output->destination) == 0) {
        pk_free_pointer((void *)&output->temporary);
        return NULL;
    }
    if (forbids_replacing(errno)) {
        output->writer.fd = open(output->temporary, O_RDONLY | O_CLOEXEC);
        output->owns_fd = output->writer.fd >= 0;
    }
    return output->owns_fd ? copy_in(output) : pk_error_system(errno, output->writer.path, "write");
}

void pk_output_close(struct pk_output *output) {
    if (output->owns_fd)
        close(output->writer.fd);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->destination);
    pk_writer_deinit(&output->writer);
    *output = (struct pk_output){0};
}
