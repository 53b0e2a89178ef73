/* Unaligned loads and stores, in a stated byte order. */
#ifndef PK_WIRE_ENDIAN_H
#define PK_WIRE_ENDIAN_H

#include <stdbool.h>
#include <stdint.h>

#define PK_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* `swap` says that the bytes are not in the host's order. */
#define PK_DEFINE_ENDIAN_ACCESS(bits)                                                              \
    static inline uint##bits##_t pk_load##bits(const void *from, bool swap) {                      \
        uint##bits##_t value;                                                                      \
        __builtin_memcpy(&value, from, sizeof value);                                              \
        return swap ? __builtin_bswap##bits(value) : value;                                        \
    }                                                                                              \
    static inline void pk_store##bits(void *to, uint##bits##_t value, bool swap) {                 \
        value = swap ? __builtin_bswap##bits(value) : value;                                       \
        __builtin_memcpy(to, &value, sizeof value);                                                \
    }                                                                                              \
    static inline uint##bits##_t pk_load_le##bits(const void *from) {                              \
        return pk_load##bits(from, PK_HOST_IS_BIG_ENDIAN);                                         \
    }                                                                                              \
    static inline void pk_store_le##bits(void *to, uint##bits##_t value) {                         \
        pk_store##bits(to, value, PK_HOST_IS_BIG_ENDIAN);                                          \
    }

PK_DEFINE_ENDIAN_ACCESS(16)
PK_DEFINE_ENDIAN_ACCESS(32)
PK_DEFINE_ENDIAN_ACCESS(64)

/* The zero bytes that bring `size` to a multiple of eight. */
static inline unsigned pk_padding_to_8(uint64_t size) { return (unsigned)(-size & 7); }

#endif
