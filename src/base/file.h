/*
 * A whole input file in memory: mapped if it is large, read if it is small or a pipe.
 *
 * A raw profile may be a pool that running programs add to. They lock its first byte while they
 * change its structure, so that byte has a shared lock for as long as the file is read or mapped.
 */
#ifndef PK_BASE_FILE_H
#define PK_BASE_FILE_H

#include "base/error.h"
#include "base/span.h"

struct pk_file {
    struct pk_bytes bytes;
    void *mapping; /* At most one of these two is set. */
    void *buffer;
};

/* "-" is standard input. A zeroed `file` is closed, and it stays so on failure. */
PK_NODISCARD struct pk_error *pk_file_open(struct pk_file *file, const char *path);

/* Never maps the file, so nothing that happens to it later can raise SIGBUS. */
PK_NODISCARD struct pk_error *pk_file_read(struct pk_file *file, const char *path);

/*
 * Says that `part` of the file has been read, so its pages need not count as our memory. They stay
 * readable.
 */
void pk_file_release(const struct pk_file *file, struct pk_bytes part);

void pk_file_close(struct pk_file *file);

#endif
