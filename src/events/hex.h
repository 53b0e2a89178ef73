/* Reads hexadecimal addresses, which are most of the bytes of a text recording. */
#ifndef PK_EVENTS_HEX_H
#define PK_EVENTS_HEX_H

#include "base/attributes.h"
#include "base/number.h"
#include "base/vector_unit.h"

#ifdef __x86_64__
#include <immintrin.h>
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

#ifdef __x86_64__
/* Shifting a range to the bottom of the signed bytes lets one comparison test it. */
static inline __m128i pk_bytes_within(__m128i bytes, char first, int count) {
    return _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8((char)(128 - first))),
                          _mm_set1_epi8((char)(count - 128)));
}

/* Reads each of 16 bytes as a digit, and returns a bit for each that is one. A space reads as 0. */
static inline unsigned pk_read_nibbles(__m128i bytes, uint64_t *value) {
    const __m128i is_letter = pk_bytes_within(_mm_or_si128(bytes, _mm_set1_epi8(0x20)), 'a', 6);
    const __m128i nibbles = _mm_add_epi8(_mm_and_si128(bytes, _mm_set1_epi8(0xf)),
                                         _mm_and_si128(is_letter, _mm_set1_epi8(9)));
    const __m128i pairs = _mm_srli_epi16(_mm_or_si128(_mm_slli_epi16(nibbles, 12), nibbles), 8);
    *value = __builtin_bswap64((uint64_t)_mm_cvtsi128_si64(_mm_packus_epi16(pairs, pairs)));
    return (unsigned)_mm_movemask_epi8(_mm_or_si128(pk_bytes_within(bytes, '0', 10), is_letter));
}

/* Two numbers at once, if they have at least these widths, from 1 to 16. Reads 16 bytes of each. */
PK_FOR_AVX2 static inline bool pk_scan_two_hex(const char *first, size_t first_width,
                                               const char *second, size_t second_width,
                                               uint64_t *first_value, uint64_t *second_value) {
    const __m256i bytes = _mm256_loadu2_m128i((const __m128i *)second, (const __m128i *)first);
    const __m256i digits = _mm256_sub_epi8(bytes, _mm256_set1_epi8('0'));
    const __m256i letters =
        _mm256_sub_epi8(_mm256_or_si256(bytes, _mm256_set1_epi8(0x20)), _mm256_set1_epi8('a'));
    /* Each is zero if the byte is within its range. */
    const __m256i past_digits = _mm256_subs_epu8(digits, _mm256_set1_epi8(9));
    const __m256i past_letters = _mm256_subs_epu8(letters, _mm256_set1_epi8(5));
    const __m256i is_hex =
        _mm256_cmpeq_epi8(_mm256_min_epu8(past_digits, past_letters), _mm256_setzero_si256());
    const uint32_t wanted = ((1U << first_width) - 1) | ((1U << second_width) - 1) << PK_HEX_WIDTH;
    if (~(uint32_t)_mm256_movemask_epi8(is_hex) & wanted)
        return false;
    const __m256i nibbles =
        _mm256_and_si256(_mm256_min_epu8(digits, _mm256_add_epi8(letters, _mm256_set1_epi8(10))),
                         _mm256_set1_epi8(0xf));
    const __m256i pairs = _mm256_maddubs_epi16(nibbles, _mm256_set1_epi16(0x0110));
    const __m256i values = _mm256_shuffle_epi8(pairs, _mm256_set1_epi64x(0x00020406080a0c0e));
    *first_value = (uint64_t)_mm256_extract_epi64(values, 0) >> 4 * (PK_HEX_WIDTH - first_width);
    *second_value = (uint64_t)_mm256_extract_epi64(values, 2) >> 4 * (PK_HEX_WIDTH - second_width);
    return true;
}
#endif

static inline unsigned pk_scan_hex(const char *text, size_t size, uint64_t *value) {
#ifdef __x86_64__
    if (PK_LIKELY(size >= PK_HEX_WIDTH)) {
        const unsigned length = (unsigned)__builtin_ctz(
            ~pk_read_nibbles(_mm_loadu_si128((const __m128i *)text), value));
        *value = length ? *value >> (4 * (PK_HEX_WIDTH - length)) : 0;
        return length;
    }
#endif
    return pk_scan_hex_portably(text, size, value);
}

/* Whether the 16 bytes at `text` are a number that is padded with spaces on its left. */
static inline bool pk_scan_padded_hex_portably(const char *text, uint64_t *value) {
    size_t spaces = 0;
    while (spaces < PK_HEX_WIDTH - 1 && text[spaces] == ' ')
        spaces++;
    return spaces + pk_scan_hex_portably(text + spaces, PK_HEX_WIDTH - spaces, value) ==
           PK_HEX_WIDTH;
}

static inline bool pk_scan_padded_hex(const char *text, uint64_t *value) {
#ifdef __x86_64__
    const __m128i bytes = _mm_loadu_si128((const __m128i *)text);
    const unsigned digits = pk_read_nibbles(bytes, value);
    const unsigned spaces = (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(' ')));
    return digits && (digits | spaces) == (1U << PK_HEX_WIDTH) - 1 && !(spaces & (spaces + 1));
#else
    return pk_scan_padded_hex_portably(text, value);
#endif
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
