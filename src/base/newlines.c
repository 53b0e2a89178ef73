#include "base/newlines.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { BLOCK_SIZE = PK_NEWLINES_SLACK };

size_t pk_count_newlines(struct pk_str text) {
    size_t count = 0, at = 0;
    /* Compilers make vector code of a loop that has a fixed length and a narrow sum. */
    for (; at + BLOCK_SIZE <= text.size; at += BLOCK_SIZE) {
        uint8_t in_block = 0;
        for (size_t i = 0; i < BLOCK_SIZE; i++)
            in_block = (uint8_t)(in_block + (text.data[at + i] == '\n'));
        count += in_block;
    }
    for (; at < text.size; at++)
        count += text.data[at] == '\n';
    return count;
}

static size_t find_portably(struct pk_str text, const char **found, size_t most) {
    size_t count = 0;
    for (struct pk_str line; count < most && pk_str_split(text, '\n', &line, &text);)
        found[count++] = line.data + line.size;
    return count;
}

#ifdef __x86_64__
/* A bit for each newline of a block. */
PK_FOR_AVX2 static uint64_t newlines_in(const char *block) {
    const __m256i newline = _mm256_set1_epi8('\n');
    const __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)block), newline);
    const __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(block + 32)), newline);
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

/* How many newlines a block has cannot be foreseen, so the first two are stored in any case. */
PK_FOR_AVX2 static size_t find_with_avx2(struct pk_str text, const char **found, size_t most) {
    const uint64_t last_bit = (uint64_t)1 << (BLOCK_SIZE - 1);
    size_t count = 0, at = 0;
    for (; count < most && at + BLOCK_SIZE <= text.size; at += BLOCK_SIZE) {
        const char *const block = text.data + at;
        uint64_t bits = newlines_in(block);
        const char **next = found + count;
        count += (size_t)__builtin_popcountll(bits);
        do {
            *next++ = block + __builtin_ctzll(bits | last_bit);
            bits &= bits - 1;
            *next++ = block + __builtin_ctzll(bits | last_bit);
            bits &= bits - 1;
        } while (bits);
    }
    return count >= most
               ? most
               : count + find_portably(pk_str_skip(text, at), found + count, most - count);
}
#endif

size_t pk_find_newlines(enum pk_vector_unit unit, struct pk_str text, const char **found,
                        size_t most) {
#ifdef __x86_64__
    if (unit >= PK_UNIT_AVX2)
        return find_with_avx2(text, found, most);
#endif
    (void)unit;
    return find_portably(text, found, most);
}
