/* Whole-buffer zlib streams. Every profile format states the inflated size beforehand. */
#ifndef PK_BASE_ZLIB_H
#define PK_BASE_ZLIB_H

#include "base/writer.h"

/* Whether `compressed_size` bytes could inflate to `size`. Ask before allocating that much. */
static inline bool pk_zlib_size_is_possible(uint64_t compressed_size, uint64_t size) {
    enum { BEST_DEFLATE_RATIO = 1032 };
    return size / BEST_DEFLATE_RATIO <= compressed_size;
}

/* Fills exactly `size` bytes of `out`. `place` is where the stream lies, for the message. */
PK_NODISCARD struct pk_error *pk_zlib_inflate(struct pk_bytes compressed, void *out, size_t size,
                                              struct pk_place place);

/* Appends the stream to `out`. `level` runs from 1, the fastest, to 12. */
PK_NODISCARD struct pk_error *pk_zlib_deflate(struct pk_bytes plain, int level,
                                              struct pk_writer *out);

/* The same, as a gzip file. */
PK_NODISCARD struct pk_error *pk_gzip(struct pk_bytes plain, int level, struct pk_writer *out);

#endif
