#include "record/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

enum { CHUNK = 4096 };

/* The kernel fills a read with whole records, so one that is shorter than `full` is the last. */
static struct pk_str read_all(int fd, struct pk_proc_text *buffer, ssize_t full) {
    for (buffer->count = 0;;) {
        struct pk_error *const error = pk_vector_reserve(buffer, CHUNK);
        if (error) {
            pk_error_free(error);
            errno = ENOMEM;
            return (struct pk_str){0};
        }
        const ssize_t size = pread(fd, buffer->items + buffer->count, CHUNK, (off_t)buffer->count);
        if (size < 0)
            return (struct pk_str){0};
        buffer->count += (size_t)size;
        if (size < full) {
            buffer->items[buffer->count] = '\0';
            return (struct pk_str){buffer->items, buffer->count};
        }
    }
}

struct pk_str pk_proc_read_again(struct pk_proc_text *buffer, int fd) {
    return read_all(fd, buffer, CHUNK / 2);
}

struct pk_str pk_proc_read(struct pk_proc_text *buffer, const char *format, ...) {
    char path[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct pk_str){0};
    const struct pk_str text = read_all(fd, buffer, 1);
    const int cause = errno;
    close(fd);
    errno = cause;
    return text;
}

bool pk_peek(pid_t thread, uint64_t address, void *to, size_t size) {
    const struct iovec ours = {to, size}, theirs = {(void *)(uintptr_t)address, size};
    return process_vm_readv(thread, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

struct pk_str pk_proc_field(struct pk_str text, const char *label) {
    while (text.size) {
        struct pk_str line;
        pk_str_split(text, '\n', &line, &text);
        if (pk_str_starts_with(line, label)) {
            line = pk_str_skip(line, strlen(label));
            return pk_str_take_word(&line);
        }
    }
    return text;
}
