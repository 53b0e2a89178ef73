#include "record/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

enum { CHUNK = 4096 };

static bool read_all(int fd, struct pk_proc_text *buffer) {
    for (buffer->count = 0;;) {
        struct pk_error *const error = pk_vector_reserve(buffer, CHUNK);
        if (error) {
            pk_error_free(error);
            errno = ENOMEM;
            return false;
        }
        const ssize_t size = read(fd, buffer->items + buffer->count, CHUNK);
        if (size <= 0) {
            buffer->items[buffer->count] = '\0';
            return size == 0;
        }
        buffer->count += (size_t)size;
    }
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
    const bool is_read = read_all(fd, buffer);
    const int cause = errno;
    close(fd);
    errno = cause;
    return is_read ? (struct pk_str){buffer->items, buffer->count} : (struct pk_str){0};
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
