/*
 * Numbers as text, eight digits at a time and with no branch on how many there are. Each function
 * needs PK_DIGITS_ROOM bytes, may overwrite them all, and returns where the digits end.
 */
#ifndef PK_BASE_DIGITS_H
#define PK_BASE_DIGITS_H

#include <stdint.h>

#include "wire/endian.h"

enum { PK_DIGITS_ROOM = 24 };

/* The digits of a value below 10^8, one in each byte, the first in the lowest. */
static inline uint64_t pk_decimal_digits(uint64_t value) {
    /* Each step splits every number in the word in two. A product and a shift divide. */
    const uint64_t fours = (value / 10000) | (value % 10000) << 32;
    const uint64_t hundreds = (fours * 10486) >> 20 & 0x0000007f0000007f;
    const uint64_t twos = hundreds | (fours - (hundreds * 100)) << 16;
    const uint64_t tens = (twos * 103) >> 10 & 0x000f000f000f000f;
    return tens | (twos - (tens * 10)) << 8;
}

static inline uint64_t pk_hex_digits(uint32_t value) {
    uint64_t word = value;
    word = (word | word << 16) & 0x0000ffff0000ffff;
    word = (word | word << 8) & 0x00ff00ff00ff00ff;
    return __builtin_bswap64((word | word << 4) & 0x0f0f0f0f0f0f0f0f);
}

static inline uint64_t pk_digits_as_text(uint64_t digits) {
    const uint64_t ones = UINT64_MAX / 255;
    const uint64_t letters = (digits + (ones * (16 - 10))) >> 4 & ones;
    return digits + (ones * '0') + (letters * ('a' - '0' - 10));
}

static inline uint8_t *pk_put_all_digits(uint8_t *at, uint64_t digits) {
    pk_store_le64(at, pk_digits_as_text(digits));
    return at + 8;
}

/* Without their leading zeros. */
static inline uint8_t *pk_put_first_digits(uint8_t *at, uint64_t digits) {
    const unsigned zeros = (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
    pk_store_le64(at, pk_digits_as_text(digits) >> (8 * zeros));
    return at + 8 - zeros;
}

static inline uint8_t *pk_put_decimal(uint8_t *at, uint64_t value) {
    const uint64_t eight_digits = 100000000;
    if (value < eight_digits)
        return pk_put_first_digits(at, pk_decimal_digits(value));
    return pk_put_all_digits(pk_put_decimal(at, value / eight_digits),
                             pk_decimal_digits(value % eight_digits));
}

/* Lower case, without a prefix. */
static inline uint8_t *pk_put_hex(uint8_t *at, uint64_t value) {
    const uint32_t high = (uint32_t)(value >> 32);
    const uint64_t low = pk_hex_digits((uint32_t)value);
    return high ? pk_put_all_digits(pk_put_first_digits(at, pk_hex_digits(high)), low)
                : pk_put_first_digits(at, low);
}

#endif
