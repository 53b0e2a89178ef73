/* Decompresses a zstd or gzip file piece by piece. */
#ifndef PK_BASE_UNPACK_H
#define PK_BASE_UNPACK_H

#include "base/writer.h"

struct pk_unpacker;

bool pk_is_packed(struct pk_bytes start);

/* `packed` must outlive the unpacker. */
PK_NODISCARD struct pk_error *pk_unpacker_new(const char *path, struct pk_bytes packed,
                                              struct pk_unpacker **unpacker);

/* Fills `room`, unless the content ends first. */
PK_NODISCARD struct pk_error *pk_unpack(struct pk_unpacker *unpacker, uint8_t *room, size_t size,
                                        size_t *filled);

/* Accepts null. */
void pk_unpacker_free(struct pk_unpacker *unpacker);

/* Appends the whole content to `out`. */
PK_NODISCARD struct pk_error *pk_unpack_all(const char *path, struct pk_bytes packed,
                                            struct pk_writer *out);

#endif
