/* LEB128: seven bits a byte, lowest first, the top bit set on all but the last. */
#ifndef PK_WIRE_LEB128_H
#define PK_WIRE_LEB128_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PK_LEB128_MAX_SIZE = 10 };

/* The encoders return the number of bytes written. */
static inline size_t pk_encode_uleb128(uint8_t *out, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        out[size++] = (uint8_t)(value | 0x80);
    out[size++] = (uint8_t)value;
    return size;
}

static inline size_t pk_encode_sleb128(uint8_t *out, int64_t value) {
    size_t size = 0;
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        out[size++] = (uint8_t)(value | 0x80);
    out[size++] = (uint8_t)(value & 0x7f);
    return size;
}

/* The decoders return the number of bytes read: zero if the number is cut or passes 64 bits. */
static inline size_t pk_decode_uleb128(const uint8_t *in, size_t available, uint64_t *value) {
    uint64_t result = 0;
    for (size_t i = 0; i < available && i < PK_LEB128_MAX_SIZE; i++) {
        result |= (uint64_t)(in[i] & 0x7f) << (7 * i);
        if (in[i] < 0x80) {
            *value = result;
            return i == PK_LEB128_MAX_SIZE - 1 && in[i] > 1 ? 0 : i + 1;
        }
    }
    return 0;
}

static inline size_t pk_decode_sleb128(const uint8_t *in, size_t available, int64_t *value) {
    uint64_t result = 0;
    for (size_t i = 0; i < available && i < PK_LEB128_MAX_SIZE; i++) {
        result |= (uint64_t)(in[i] & 0x7f) << (7 * i);
        if (in[i] < 0x80) {
            const bool is_last_possible = i == PK_LEB128_MAX_SIZE - 1;
            if (!is_last_possible && (in[i] & 0x40))
                result |= UINT64_MAX << (7 * (i + 1));
            *value = (int64_t)result;
            return is_last_possible && in[i] != 0 && in[i] != 0x7f ? 0 : i + 1;
        }
    }
    return 0;
}

#endif
