/* A fuzzer's input as a file, for readers that take a path. */
#ifndef TESTS_MEMORY_FILE_H
#define TESTS_MEMORY_FILE_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/span.h"

struct memory_file {
    int fd;
    char path[32];
};

static inline struct memory_file memory_file_of(struct pk_bytes bytes) {
    struct memory_file file = {memfd_create("input", 0)};
    if (file.fd < 0 || write(file.fd, bytes.data, bytes.size) != (ssize_t)bytes.size)
        abort();
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

static inline void memory_file_close(struct memory_file *file) { close(file->fd); }

#endif
