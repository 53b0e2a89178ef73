/*
 * Buffered writing, to memory or to a file descriptor. A zeroed writer collects in memory.
 * Failure is sticky and later writes are dropped, so check once at the end. Binary numbers are
 * little-endian.
 */
#ifndef PK_BASE_WRITER_H
#define PK_BASE_WRITER_H

#include "base/error.h"
#include "base/span.h"
#include "wire/endian.h"
#include "wire/leb128.h"

struct pk_writer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    uint64_t flushed;
    const char *path; /* Null for a writer in memory. */
    int fd;
    int failure; /* An errno value. */
};

/* The writer does not own `fd`. `path` is for messages. */
static inline struct pk_writer pk_writer_to_fd(int fd, const char *path) {
    return (struct pk_writer){.path = path, .fd = fd};
}

void pk_writer_deinit(struct pk_writer *writer);

/* Writes out what is buffered, and returns the first failure so far. */
PK_NODISCARD struct pk_error *pk_writer_flush(struct pk_writer *writer);

/* What a writer in memory holds. */
static inline struct pk_bytes pk_writer_bytes(const struct pk_writer *writer) {
    return (struct pk_bytes){writer->data, writer->size};
}

static inline uint64_t pk_writer_position(const struct pk_writer *writer) {
    return writer->flushed + writer->size;
}

bool pk_writer_make_room(struct pk_writer *writer, size_t size);

/* Room for `size` bytes, or null on failure. Fill some, then add their number to `writer->size`. */
static inline uint8_t *pk_writer_room(struct pk_writer *writer, size_t size) {
    if (PK_UNLIKELY(writer->capacity - writer->size <= size) && !pk_writer_make_room(writer, size))
        return NULL;
    return writer->data + writer->size;
}

void pk_write_past_buffer(struct pk_writer *writer, const void *data, size_t size);

static inline void pk_write(struct pk_writer *writer, const void *data, size_t size) {
    if (PK_UNLIKELY(writer->capacity - writer->size <= size)) {
        pk_write_past_buffer(writer, data, size);
    } else if (size) {
        memcpy(writer->data + writer->size, data, size);
        writer->size += size;
    }
}

/* As pk_write(), but a large piece goes to a file without being copied. */
void pk_write_piece(struct pk_writer *writer, struct pk_bytes piece);

static inline void pk_write_u8(struct pk_writer *writer, uint8_t value) {
    pk_write(writer, &value, sizeof value);
}

static inline void pk_write_u16(struct pk_writer *writer, uint16_t value) {
    pk_store_le16(&value, value);
    pk_write(writer, &value, sizeof value);
}

static inline void pk_write_u32(struct pk_writer *writer, uint32_t value) {
    pk_store_le32(&value, value);
    pk_write(writer, &value, sizeof value);
}

static inline void pk_write_u64(struct pk_writer *writer, uint64_t value) {
    pk_store_le64(&value, value);
    pk_write(writer, &value, sizeof value);
}

static inline void pk_write_uleb128(struct pk_writer *writer, uint64_t value) {
    uint8_t *const room = pk_writer_room(writer, PK_LEB128_MAX_SIZE);
    if (room)
        writer->size += pk_encode_uleb128(room, value);
}

static inline void pk_write_sleb128(struct pk_writer *writer, int64_t value) {
    uint8_t *const room = pk_writer_room(writer, PK_LEB128_MAX_SIZE);
    if (room)
        writer->size += pk_encode_sleb128(room, value);
}

void pk_write_repeated(struct pk_writer *writer, char byte, size_t count);

static inline void pk_write_char(struct pk_writer *writer, char c) { pk_write(writer, &c, 1); }

static inline void pk_write_str(struct pk_writer *writer, struct pk_str text) {
    pk_write(writer, text.data, text.size);
}

static inline void pk_write_text(struct pk_writer *writer, const char *text) {
    pk_write(writer, text, strlen(text));
}

void pk_write_decimal(struct pk_writer *writer, uint64_t value);

/* Lower case, without a prefix or leading zeros. */
void pk_write_hex(struct pk_writer *writer, uint64_t value);

/* Two digits for each byte, as build IDs are written. */
void pk_write_hex_bytes(struct pk_writer *writer, struct pk_bytes bytes);

PK_PRINTF(2) void pk_write_format(struct pk_writer *writer, const char *format, ...);

#endif
