#include "base/unpack.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/number.h"

enum { MOST_GIGABYTES = 256, GZIP_WINDOW_BITS = MAX_WBITS + 16 };

struct pk_unpacker {
    const char *path;
    ZSTD_inBuffer in;
    ZSTD_DStream *zstd; /* Null for gzip. */
    z_stream gzip;
    bool is_between_members;
    uint64_t unpacked;
};

static bool is_gzip(struct pk_bytes start) {
    return pk_str_starts_with(pk_bytes_as_str(start), "\x1f\x8b");
}

bool pk_is_packed(struct pk_bytes start) {
    const uint32_t magic = start.size < 4 ? 0 : pk_load_le32(start.data);
    return is_gzip(start) || magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

struct pk_error *pk_unpacker_new(const char *path, struct pk_bytes packed,
                                 struct pk_unpacker **unpacker) {
    PK_TRY(pk_allocate(unpacker, 1));
    struct pk_unpacker *const made = *unpacker;
    *made = (struct pk_unpacker){path, {packed.data, packed.size}};
    if (is_gzip(packed))
        return inflateInit2(&made->gzip, GZIP_WINDOW_BITS) == Z_OK ? NULL : pk_error_no_memory();
    made->zstd = ZSTD_createDStream();
    return made->zstd ? NULL : pk_error_no_memory();
}

/* Both steps return the cause of a failure, or null. */
static const char *step_zstd(struct pk_unpacker *unpacker, ZSTD_outBuffer *out) {
    const size_t status = ZSTD_decompressStream(unpacker->zstd, out, &unpacker->in);
    unpacker->is_between_members = status == 0;
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

static const char *step_gzip(struct pk_unpacker *unpacker, ZSTD_outBuffer *out) {
    z_stream *const gzip = &unpacker->gzip;
    if (unpacker->is_between_members)
        inflateReset(gzip);
    const uint8_t *const packed = unpacker->in.src;
    gzip->next_in = packed + unpacker->in.pos;
    gzip->avail_in = (uInt)pk_min(unpacker->in.size - unpacker->in.pos, UINT32_MAX);
    gzip->next_out = (uint8_t *)out->dst + out->pos;
    gzip->avail_out = (uInt)(out->size - out->pos);
    const int status = inflate(gzip, Z_NO_FLUSH);
    unpacker->in.pos = (size_t)(gzip->next_in - packed);
    out->pos = out->size - gzip->avail_out;
    unpacker->is_between_members = status == Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
        return NULL;
    return gzip->msg ? gzip->msg : zError(status);
}

struct pk_error *pk_unpack(struct pk_unpacker *unpacker, uint8_t *room, size_t size,
                           size_t *filled) {
    ZSTD_outBuffer out = {.size = size};
    out.dst = room;
    const ZSTD_inBuffer *const in = &unpacker->in;
    while (out.pos < size && !(unpacker->is_between_members && in->pos == in->size)) {
        const size_t progress = in->pos + out.pos;
        const char *cause = (unpacker->zstd ? step_zstd : step_gzip)(unpacker, &out);
        if (!cause && in->pos + out.pos == progress)
            cause = "it is cut short";
        if (cause)
            return pk_error_damaged(pk_at_byte(unpacker->path, in->pos), "cannot decompress: %s",
                                    cause);
    }
    *filled = out.pos;
    unpacker->unpacked += out.pos;
    if (unpacker->unpacked >> 30 >= MOST_GIGABYTES)
        return pk_error_new(PK_ERROR_LIMIT, pk_in_file(unpacker->path), "decompress it first",
                            "it expands to over %d GB", MOST_GIGABYTES);
    return NULL;
}

void pk_unpacker_free(struct pk_unpacker *unpacker) {
    if (!unpacker)
        return;
    ZSTD_freeDStream(unpacker->zstd);
    inflateEnd(&unpacker->gzip);
    free(unpacker);
}

PK_DEFINE_HANDLE_CLEANUP(struct pk_unpacker, pk_unpacker_free)

struct pk_error *pk_unpack_all(const char *path, struct pk_bytes packed, struct pk_writer *out) {
    enum { PIECE_SIZE = 256 << 10 };
    PK_CLEANUP(pk_unpacker_free_pointer) struct pk_unpacker *unpacker = NULL;
    PK_TRY(pk_unpacker_new(path, packed, &unpacker));
    for (size_t filled = PIECE_SIZE; filled == PIECE_SIZE; out->size += filled) {
        uint8_t *const room = pk_writer_room(out, PIECE_SIZE);
        if (!room)
            return pk_writer_flush(out);
        PK_TRY(pk_unpack(unpacker, room, PIECE_SIZE, &filled));
    }
    return NULL;
}
