#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vector.h"

/* Below this, copying costs less than setting up and tearing down a mapping. */
enum { SMALLEST_MAPPED_SIZE = 128 << 10, PIPE_READ_SIZE = 64 << 10 };

static struct pk_error *read_all(struct pk_file *file, int fd, const char *path, size_t expected) {
    PK_AUTO_VECTOR(uint8_t) bytes = {0};
    /* One byte more lets the read that finds the end fit as well. */
    PK_TRY(pk_vector_reserve(&bytes, expected + 1));
    for (;;) {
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

static struct pk_error *load(struct pk_file *file, int fd, const char *path) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return pk_error_system(errno, path, "read");
    if (!S_ISREG(status.st_mode))
        return read_all(file, fd, path, PIPE_READ_SIZE);
    const size_t size = (size_t)status.st_size;
    if (size < SMALLEST_MAPPED_SIZE)
        return read_all(file, fd, path, size);

    void *const mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapping == MAP_FAILED)
        return pk_error_system(errno, path, "map");
    *file = (struct pk_file){.bytes = {mapping, size}, .mapping = mapping};
    return NULL;
}

struct pk_error *pk_file_open(struct pk_file *file, const char *path) {
    /* Standard input may stand anywhere in a file, so it is read and never mapped. */
    if (strcmp(path, "-") == 0)
        return read_all(file, STDIN_FILENO, "standard input", PIPE_READ_SIZE);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return pk_error_system(errno, path, "open");
    struct pk_error *const error = load(file, fd, path);
    close(fd);
    return error;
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
    free(file->buffer);
    *file = (struct pk_file){0};
}
