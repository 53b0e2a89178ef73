/* Unsigned 64-bit arithmetic that cannot wrap, and parsing that cannot overflow. */
#ifndef PK_BASE_NUMBER_H
#define PK_BASE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/span.h"

static inline uint64_t pk_min(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t pk_max(uint64_t a, uint64_t b) { return a > b ? a : b; }

/* -1, 0 or 1, for comparison functions. */
static inline int pk_compare(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

static inline uint64_t pk_saturating_add(uint64_t a, uint64_t b) {
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t pk_saturating_multiply(uint64_t a, uint64_t b) {
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* `part` of `whole`, or zero if there is no whole. */
static inline double pk_share(uint64_t part, uint64_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

/* Parses the whole of `text` as digits in `base` (2 to 16). No sign, prefix or blanks. */
static inline bool pk_parse_digits(struct pk_str text, unsigned base, uint64_t *value) {
    uint64_t result = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = (unsigned)(unsigned char)text.data[i] - '0';
        if (digit > 9) {
            const unsigned letter = ((unsigned char)text.data[i] | 0x20U) - 'a';
            digit = letter < 6 ? letter + 10 : base;
        }
        if (digit >= base || __builtin_mul_overflow(result, base, &result) ||
            __builtin_add_overflow(result, digit, &result))
            return false;
    }
    *value = result;
    return text.size > 0;
}

static inline bool pk_parse_decimal(struct pk_str text, uint64_t *value) {
    return pk_parse_digits(text, 10, value);
}

/* As a C literal: 0x starts a hexadecimal number and 0 an octal one. */
static inline bool pk_parse_literal(struct pk_str text, uint64_t *value) {
    if (pk_str_starts_with(text, "0x") || pk_str_starts_with(text, "0X"))
        return pk_parse_digits(pk_str_skip(text, 2), 16, value);
    return pk_parse_digits(text, pk_str_starts_with(text, "0") ? 8 : 10, value);
}

#endif
