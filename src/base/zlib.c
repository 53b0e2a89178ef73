#include "base/zlib.h"

#include <libdeflate.h>

#include "base/cursor.h"

struct pk_error *pk_zlib_inflate(struct pk_bytes compressed, void *out, size_t size,
                                 struct pk_place place) {
    struct libdeflate_decompressor *const decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return pk_error_no_memory();
    const enum libdeflate_result result =
        libdeflate_zlib_decompress(decompressor, compressed.data, compressed.size, out, size, NULL);
    libdeflate_free_decompressor(decompressor);
    if (result != LIBDEFLATE_SUCCESS)
        return pk_error_damaged(place, "compressed data does not inflate to the stated %zu bytes",
                                size);
    return NULL;
}

static struct pk_error *deflate(struct pk_bytes plain, int level, bool is_gzip,
                                struct pk_writer *out) {
    struct libdeflate_compressor *const compressor = libdeflate_alloc_compressor(level);
    if (!compressor)
        return pk_error_no_memory();
    const size_t bound = (is_gzip ? libdeflate_gzip_compress_bound
                                  : libdeflate_zlib_compress_bound)(compressor, plain.size);
    uint8_t *const room = pk_writer_room(out, bound);
    if (room)
        out->size += (is_gzip ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
            compressor, plain.data, plain.size, room, bound);
    libdeflate_free_compressor(compressor);
    return room ? NULL : pk_writer_flush(out);
}

struct pk_error *pk_zlib_deflate(struct pk_bytes plain, int level, struct pk_writer *out) {
    return deflate(plain, level, false, out);
}

struct pk_error *pk_gzip(struct pk_bytes plain, int level, struct pk_writer *out) {
    return deflate(plain, level, true, out);
}
