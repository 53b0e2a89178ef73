#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "base/vector.h"

/* Below this, copying costs less than setting up and tearing down a mapping. */
enum { SMALLEST_MAPPED_SIZE = 128 << 10, PIPE_READ_SIZE = 64 << 10, MOST_OPENINGS = 100 };

enum loading { NEVER_MAPPED, MAPPED, MAPPED_TO_SCAN };

/* `expected` is the size of a regular file, or else zero. */
static struct pk_error *read_all(struct pk_file *file, int fd, const char *path, size_t expected) {
    PK_AUTO_VECTOR(uint8_t) bytes = {0};
    /* With room for a byte more, a read that stops at the expected size has found the end. */
    PK_TRY(pk_vector_reserve(&bytes, expected ? expected + 1 : PIPE_READ_SIZE));
    while (!expected || bytes.count != expected) {
        PK_TRY(pk_vector_reserve(&bytes, 1));
        const ssize_t got = read(fd, bytes.items + bytes.count, bytes.capacity - bytes.count);
        if (got == 0)
            break;
        if (got > 0)
            bytes.count += (size_t)got;
        else if (errno != EINTR)
            return pk_error_system(errno, path, "read");
    }
    *file = (struct pk_file){.bytes = {bytes.items, bytes.count}};
    file->buffer = PK_TAKE(bytes.items);
    return NULL;
}

/* Fails where the file system has no locks, and then no writer has one either. */
static bool lock_first_byte(int fd, int command, short type) {
    const struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_len = 1};
    while (fcntl(fd, command, &lock) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

/* Returns whether a writer had to be waited for. */
static bool wait_for_writers(int fd) {
    return !lock_first_byte(fd, F_OFD_SETLK, F_RDLCK) && (errno == EAGAIN || errno == EACCES) &&
           lock_first_byte(fd, F_OFD_SETLKW, F_RDLCK);
}

/* Where the file system has no locks, it may be. */
static bool is_being_counted_in(int fd) {
    struct flock rest = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 1};
    return fcntl(fd, F_OFD_GETLK, &rest) != 0 || rest.l_type != F_UNLCK;
}

static bool is_named(const struct stat *file, const char *path) {
    struct stat named;
    return stat(path, &named) == 0 && named.st_dev == file->st_dev && named.st_ino == file->st_ino;
}

/* The writer that held the lock may have removed the file, or put another in its place. */
static struct pk_error *open_locked(const char *path, int *fd, struct stat *status) {
    for (int attempt = 1;; attempt++) {
        *fd = open(path, O_RDONLY | O_CLOEXEC);
        if (*fd < 0)
            return pk_error_system(errno, path, "open");
        const bool has_waited = wait_for_writers(*fd);
        if (fstat(*fd, status) != 0)
            return pk_error_system(errno, path, "read");
        if ((!has_waited && status->st_nlink) || attempt == MOST_OPENINGS || is_named(status, path))
            return NULL;
        lock_first_byte(*fd, F_OFD_SETLK, F_UNLCK);
        close(*fd);
    }
}

/* Text that was cut while it was read could pass for a whole profile. */
static struct pk_error *read_regular(struct pk_file *file, int fd, const char *path, size_t size) {
    PK_TRY(read_all(file, fd, path, size));
    struct stat now;
    if (file->bytes.size >= size || fstat(fd, &now) != 0 || (size_t)now.st_size == size)
        return NULL;
    pk_file_close(file);
    return pk_error_new(PK_ERROR_SYSTEM, pk_in_file(path),
                        "wait for the programs that write it to finish",
                        "the file became shorter while it was being read");
}

static struct pk_error *load(struct pk_file *file, int fd, const char *path,
                             const struct stat *status, enum loading loading) {
    if (!S_ISREG(status->st_mode))
        return read_all(file, fd, path, 0);
    const size_t size = (size_t)status->st_size;
    const bool is_live = is_being_counted_in(fd);
    void *const mapping = loading != NEVER_MAPPED && (size >= SMALLEST_MAPPED_SIZE || is_live)
                              ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0)
                              : MAP_FAILED;
    if (mapping == MAP_FAILED)
        return read_regular(file, fd, path, size);
    *file = (struct pk_file){.bytes = {mapping, size},
                             .mapping = mapping,
                             .has_fd = loading == MAPPED_TO_SCAN && !is_live,
                             .fd = fd};
    return NULL;
}

/* It may stand anywhere in a file, so it is read and never mapped. */
static struct pk_error *read_standard_input(struct pk_file *file) {
    wait_for_writers(STDIN_FILENO);
    struct pk_error *const error = read_all(file, STDIN_FILENO, "standard input", 0);
    lock_first_byte(STDIN_FILENO, F_OFD_SETLK, F_UNLCK);
    return error;
}

static struct pk_error *open_file(struct pk_file *file, const char *path, enum loading loading) {
    if (strcmp(path, "-") == 0)
        return read_standard_input(file);
    int fd;
    struct stat status = {0};
    struct pk_error *error = open_locked(path, &fd, &status);
    if (!error)
        error = load(file, fd, path, &status, loading);
    if (fd < 0 || (!error && file->has_fd))
        return error;
    /* The lock goes with the last descriptor or mapping, and a library's caller may have forked. */
    if (loading == NEVER_MAPPED)
        lock_first_byte(fd, F_OFD_SETLK, F_UNLCK);
    close(fd);
    return error;
}

struct pk_error *pk_file_open(struct pk_file *file, const char *path) {
    return open_file(file, path, MAPPED);
}

struct pk_error *pk_file_read(struct pk_file *file, const char *path) {
    return open_file(file, path, NEVER_MAPPED);
}

struct pk_error *pk_file_open_to_scan(struct pk_file *file, const char *path) {
    return open_file(file, path, MAPPED_TO_SCAN);
}

struct pk_bytes pk_file_window(const struct pk_file *file, struct pk_bytes *rest, size_t item_size,
                               struct pk_window *window) {
    struct pk_bytes next = {rest->data,
                            pk_min(rest->size, sizeof window->bytes / item_size * item_size)};
    *rest = (struct pk_bytes){rest->data + next.size, rest->size - next.size};
    /* If the file has shrunk, the mapping reports it. */
    if (file->has_fd && pread(file->fd, window->bytes, next.size, next.data - file->bytes.data) ==
                            (ssize_t)next.size)
        next.data = window->bytes;
    return next;
}

void pk_file_release(const struct pk_file *file, struct pk_bytes part) {
    if (!file->mapping || !part.size)
        return;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t offset = (size_t)(part.data - file->bytes.data);
    const size_t start = offset / page * page;
    const size_t end = (offset + part.size) / page * page;
    if (start < end)
        madvise((char *)file->mapping + start, end - start, MADV_DONTNEED);
}

void pk_file_close(struct pk_file *file) {
    if (file->mapping)
        munmap(file->mapping, file->bytes.size);
    if (file->has_fd)
        close(file->fd);
    free(file->buffer);
    *file = (struct pk_file){0};
}
