/* Reads hexadecimal addresses, which are most of the bytes of a text recording. */
#ifndef PK_EVENTS_HEX_H
#define PK_EVENTS_HEX_H

#include "base/attributes.h"
#include "base/number.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum { PK_HEX_WIDTH = 16 };

/* Reads up to 16 digits from the `size` bytes of `text`, and returns how many. */
static inline unsigned pk_scan_hex_portably(const char *text, size_t size, uint64_t *value) {
    unsigned length = 0;
    *value = 0;
    for (uint64_t digit; length < pk_min(size, PK_HEX_WIDTH) &&
                         pk_parse_digits((struct pk_str){text + length, 1}, 16, &digit);
         length++)
        *value = *value << 4 | digit;
    return length;
}

static inline unsigned pk_scan_hex(const char *text, size_t size, uint64_t *value) {
#ifdef __x86_64__
    if (PK_LIKELY(size >= PK_HEX_WIDTH)) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)text);
        /* Shifting a range to the bottom of the signed bytes lets one comparison test it. */
        const __m128i is_digit =
            _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(128 - '0')), _mm_set1_epi8(-128 + 10));
        const __m128i lower = _mm_or_si128(bytes, _mm_set1_epi8(0x20));
        const __m128i is_letter =
            _mm_cmplt_epi8(_mm_add_epi8(lower, _mm_set1_epi8(128 - 'a')), _mm_set1_epi8(-128 + 6));
        const unsigned length = (unsigned)__builtin_ctz(
            ~(unsigned)_mm_movemask_epi8(_mm_or_si128(is_digit, is_letter)));

        const __m128i nibbles = _mm_add_epi8(_mm_and_si128(bytes, _mm_set1_epi8(0xf)),
                                             _mm_and_si128(is_letter, _mm_set1_epi8(9)));
        const __m128i pairs = _mm_srli_epi16(_mm_or_si128(_mm_slli_epi16(nibbles, 12), nibbles), 8);
        const uint64_t all =
            __builtin_bswap64((uint64_t)_mm_cvtsi128_si64(_mm_packus_epi16(pairs, pairs)));
        *value = length ? all >> (4 * (PK_HEX_WIDTH - length)) : 0;
        return length;
    }
#endif
    return pk_scan_hex_portably(text, size, value);
}

/* The place of the first space in the `size` bytes of `text`, or `size`. */
static inline size_t pk_scan_to_space(const char *text, size_t size) {
    size_t at = 0;
#ifdef __x86_64__
    for (; size - at >= 16; at += 16) {
        const int spaces = _mm_movemask_epi8(
            _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(text + at)), _mm_set1_epi8(' ')));
        if (spaces)
            return at + (size_t)__builtin_ctz((unsigned)spaces);
    }
#endif
    while (at < size && text[at] != ' ')
        at++;
    return at;
}

#endif
