/*
 * Bounds-checked reading of binary data. A read that does not fit returns zero and leaves the
 * cursor failed, standing where that value began. Failure is sticky, so check once per record.
 */
#ifndef PK_BASE_CURSOR_H
#define PK_BASE_CURSOR_H

#include "base/error.h"
#include "base/span.h"
#include "wire/endian.h"
#include "wire/leb128.h"

struct pk_cursor {
    const char *path;
    const uint8_t *origin; /* Offsets in messages count from here. */
    const uint8_t *next;
    const uint8_t *end;
    bool swap; /* The data is not in the host's byte order. */
    bool failed;
};

/* A little-endian cursor over all of `bytes`. */
static inline struct pk_cursor pk_cursor_over(const char *path, struct pk_bytes bytes) {
    const uint8_t *const start = bytes.data ? bytes.data : (const uint8_t *)"";
    return (struct pk_cursor){path, start, start, start + bytes.size, PK_HOST_IS_BIG_ENDIAN, false};
}

static inline size_t pk_cursor_left(const struct pk_cursor *cursor) {
    return (size_t)(cursor->end - cursor->next);
}

static inline size_t pk_cursor_offset(const struct pk_cursor *cursor) {
    return (size_t)(cursor->next - cursor->origin);
}

static inline struct pk_place pk_cursor_place(const struct pk_cursor *cursor) {
    return pk_at_byte(cursor->path, pk_cursor_offset(cursor));
}

static inline void pk_cursor_fail(struct pk_cursor *cursor) {
    cursor->end = cursor->next;
    cursor->failed = true;
}

/* Whether `count` items of `item_size` bytes remain. Ask before allocating for a stated count. */
static inline bool pk_cursor_has(struct pk_cursor *cursor, uint64_t count, size_t item_size) {
    uint64_t size;
    if (PK_LIKELY(!__builtin_mul_overflow(count, item_size, &size) &&
                  size <= pk_cursor_left(cursor)))
        return true;
    pk_cursor_fail(cursor);
    return false;
}

/* Empty on failure. */
static inline struct pk_bytes pk_read_array(struct pk_cursor *cursor, uint64_t count,
                                            size_t item_size) {
    const size_t size = pk_cursor_has(cursor, count, item_size) ? count * item_size : 0;
    cursor->next += size;
    return (struct pk_bytes){cursor->next - size, size};
}

static inline struct pk_bytes pk_read_bytes(struct pk_cursor *cursor, uint64_t size) {
    return pk_read_array(cursor, size, 1);
}

/* A cursor over the next `size` bytes, which keeps the file's offsets. */
static inline struct pk_cursor pk_read_part(struct pk_cursor *cursor, uint64_t size) {
    const struct pk_bytes bytes = pk_read_bytes(cursor, size);
    struct pk_cursor part = *cursor;
    part.next = bytes.data;
    part.end = bytes.data + bytes.size;
    return part;
}

static inline uint8_t pk_read_u8(struct pk_cursor *cursor) {
    return pk_cursor_has(cursor, 1, 1) ? *cursor->next++ : 0;
}

static inline uint16_t pk_read_u16(struct pk_cursor *cursor) {
    const struct pk_bytes bytes = pk_read_bytes(cursor, 2);
    return bytes.size ? pk_load16(bytes.data, cursor->swap) : 0;
}

static inline uint32_t pk_read_u32(struct pk_cursor *cursor) {
    const struct pk_bytes bytes = pk_read_bytes(cursor, 4);
    return bytes.size ? pk_load32(bytes.data, cursor->swap) : 0;
}

static inline uint64_t pk_read_u64(struct pk_cursor *cursor) {
    const struct pk_bytes bytes = pk_read_bytes(cursor, 8);
    return bytes.size ? pk_load64(bytes.data, cursor->swap) : 0;
}

static inline uint64_t pk_read_uleb128(struct pk_cursor *cursor) {
    if (PK_LIKELY(cursor->next != cursor->end && *cursor->next < 0x80))
        return *cursor->next++;
    uint64_t value = 0;
    const size_t size = pk_decode_uleb128(cursor->next, pk_cursor_left(cursor), &value);
    if (!size)
        pk_cursor_fail(cursor);
    cursor->next += size;
    return size ? value : 0;
}

static inline int64_t pk_read_sleb128(struct pk_cursor *cursor) {
    int64_t value = 0;
    const size_t size = pk_decode_sleb128(cursor->next, pk_cursor_left(cursor), &value);
    if (!size)
        pk_cursor_fail(cursor);
    cursor->next += size;
    return size ? value : 0;
}

/* Text up to a null byte, which is consumed. */
static inline struct pk_str pk_read_c_string(struct pk_cursor *cursor) {
    const uint8_t *const zero = memchr(cursor->next, 0, pk_cursor_left(cursor));
    const struct pk_str text = {(const char *)cursor->next,
                                zero ? (size_t)(zero - cursor->next) : 0};
    if (zero)
        cursor->next = zero + 1;
    else
        pk_cursor_fail(cursor);
    return text;
}

/* An error about damaged data at `place`, with the usual remedy. */
PK_NODISCARD PK_RETURNS_NONNULL
    PK_PRINTF(2) struct pk_error *pk_error_damaged(struct pk_place place, const char *format, ...);

/* Null unless the cursor has failed. `what` names the thing being read: "the header". */
PK_NODISCARD static inline struct pk_error *pk_cursor_check(const struct pk_cursor *cursor,
                                                            const char *what) {
    return cursor->failed
               ? pk_error_damaged(pk_cursor_place(cursor), "truncated or damaged in %s", what)
               : NULL;
}

#endif
