/*
 * A whole input file in memory: mapped if it is large, read if it is small or a pipe.
 *
 * A raw profile may be a pool that running programs add to. They lock its first byte while they
 * change its structure, so that byte has a shared lock for as long as the file is read or mapped.
 * They also lock the parts that they count in. Such a file is mapped at any size, so that a reader
 * can look again at what was changing.
 */
#ifndef PK_BASE_FILE_H
#define PK_BASE_FILE_H

#include "base/error.h"
#include "base/memory.h"
#include "base/span.h"

struct pk_file {
    struct pk_bytes bytes;
    void *mapping; /* At most one of these two is set. */
    void *buffer;
    bool has_fd; /* For windows. */
    int fd;
};

/* "-" is standard input. A zeroed `file` is closed, and it stays so on failure. */
PK_NODISCARD struct pk_error *pk_file_open(struct pk_file *file, const char *path);

/* Never maps the file, so nothing that happens to it later can raise SIGBUS. */
PK_NODISCARD struct pk_error *pk_file_read(struct pk_file *file, const char *path);

/* As pk_file_open(), but it may hold a descriptor until it is closed, for pk_file_window(). */
PK_NODISCARD struct pk_error *pk_file_open_to_scan(struct pk_file *file, const char *path);

/* Small enough for the stack, and to stay in the processor's cache. */
struct pk_window {
    _Alignas(PK_CACHE_LINE) uint8_t bytes[64 << 10];
};

/*
 * Takes the next bytes off `rest`, a part of the file: as many whole items as fit a window. They
 * are given in place, or as a copy in `window`. For bytes that are read only once, copying costs
 * half as much as faulting in their pages, and does not hold up other threads.
 */
struct pk_bytes pk_file_window(const struct pk_file *file, struct pk_bytes *rest, size_t item_size,
                               struct pk_window *window);

/*
 * Says that `part` of the file has been read, so its pages need not count as our memory. They stay
 * readable.
 */
void pk_file_release(const struct pk_file *file, struct pk_bytes part);

void pk_file_close(struct pk_file *file);

#endif
