/* What the cache and partial sums share: a mark, a checksum, and lists of traces. */
#ifndef PK_FLEET_SEALED_H
#define PK_FLEET_SEALED_H

#include "base/cursor.h"
#include "base/writer.h"
#include "events/counts.h"

/* Each ends in its version. */
#define PK_CACHE_MARK "profkit cache 2\n"
#define PK_PARTIAL_MARK "profkit fleet 2\n"

/* Of any version. */
static inline bool pk_has_mark(struct pk_bytes file, const char *mark) {
    const size_t size = strlen(mark) - strlen("1\n");
    return file.size >= size && memcmp(file.data, mark, size) == 0;
}

/* Appends a checksum of all that the writer in memory holds. */
PK_NODISCARD struct pk_error *pk_seal(struct pk_writer *out);

/* Checks both ends of the file. `body` is what lies between them. */
PK_NODISCARD struct pk_error *pk_unseal(const char *path, struct pk_bytes file, const char *mark,
                                        struct pk_cursor *body);

void pk_write_sized_text(struct pk_writer *out, struct pk_str text);
struct pk_str pk_read_sized_text(struct pk_cursor *in);

void pk_write_traces(struct pk_writer *out, const struct pk_event_counts *counts);

/* Appends to the traces of `counts`. */
PK_NODISCARD struct pk_error *pk_read_traces(struct pk_cursor *in, struct pk_event_counts *counts);

#endif
