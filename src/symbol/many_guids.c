/* The algorithm is RFC 1321's. */
#include "symbol/many_guids.h"

#include "base/memory.h"
#include "wire/endian.h"

enum { LANES = 16, BLOCK_SIZE = 64, BLOCK_WORDS = 16, LENGTH_SIZE = 8, STEPS = 64 };

typedef uint32_t words __attribute__((vector_size(LANES * sizeof(uint32_t))));

struct lanes {
    words state[4];
    words block[BLOCK_WORDS];
};

static const uint32_t first_state[4] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};

/* The first 32 bits of the sine of 1 to 64. */
static const uint32_t sines[STEPS] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391};

static PK_FOR_ANY_UNIT void mix_portably(struct lanes *lanes) {
    static const uint8_t rotations[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const uint8_t first_words[4] = {0, 1, 5, 0}, word_strides[4] = {1, 5, 3, 7};
    words a = lanes->state[0], b = lanes->state[1], c = lanes->state[2], d = lanes->state[3];
#pragma GCC unroll 64
    for (unsigned step = 0; step < STEPS; step++) {
        const unsigned round = step / BLOCK_WORDS, rotation = rotations[round][step % 4];
        const words blends[4] = {d ^ (b & (c ^ d)), c ^ (d & (b ^ c)), b ^ c ^ d, c ^ (b | ~d)};
        const unsigned word = (first_words[round] + (word_strides[round] * step)) % BLOCK_WORDS;
        const words sum = a + sines[step] + lanes->block[word] + blends[round];
        a = d;
        d = c;
        c = b;
        b += sum << rotation | sum >> (32 - rotation);
    }
    lanes->state[0] += a;
    lanes->state[1] += b;
    lanes->state[2] += c;
    lanes->state[3] += d;
}

PK_FOR_AVX2 static void mix_avx2(struct lanes *lanes) { mix_portably(lanes); }

PK_FOR_AVX512 static void mix_avx512(struct lanes *lanes) { mix_portably(lanes); }

static void mix(enum pk_vector_unit unit, struct lanes *lanes) {
    if (unit == PK_UNIT_AVX512)
        mix_avx512(lanes);
    else if (unit == PK_UNIT_AVX2)
        mix_avx2(lanes);
    else
        mix_portably(lanes);
}

/* Gives the lane the block of the padded name that starts at `offset`. True if it is the last. */
static bool load_block(struct lanes *lanes, unsigned lane, struct pk_str name, size_t offset) {
    uint8_t padded[BLOCK_SIZE];
    const uint8_t *block = padded;
    const bool is_last = offset + BLOCK_SIZE > name.size + LENGTH_SIZE;
    if (offset + BLOCK_SIZE <= name.size) {
        block = (const uint8_t *)name.data + offset;
    } else {
        memset(padded, 0, sizeof padded);
        if (offset < name.size)
            memcpy(padded, name.data + offset, name.size - offset);
        if (offset <= name.size)
            padded[name.size - offset] = 0x80;
        if (is_last)
            pk_store_le64(padded + BLOCK_SIZE - LENGTH_SIZE, (uint64_t)name.size * 8);
    }
#pragma GCC unroll 16
    for (size_t word = 0; word < BLOCK_WORDS; word++)
        lanes->block[word][lane] = pk_load_le32(block + (word * sizeof(uint32_t)));
    return is_last;
}

void pk_names_md5_on(enum pk_vector_unit unit, const struct pk_str *names, size_t count,
                     uint64_t *md5s) {
    struct lanes lanes = {0};
    struct {
        size_t name, offset;
        bool is_busy, is_at_end;
    } places[LANES] = {0};
    /* A lane that finishes takes the next name at once, so long and short names mix well. */
    for (size_t started = 0, finished = 0; finished < count;) {
        for (unsigned lane = 0; lane < LANES; lane++) {
            if (!places[lane].is_busy && started < count) {
                if (started + LANES < count)
                    pk_prefetch_name(names[started + LANES].data);
                places[lane].name = started++;
                places[lane].offset = 0;
                places[lane].is_busy = true;
                for (size_t i = 0; i < PK_COUNT_OF(first_state); i++)
                    lanes.state[i][lane] = first_state[i];
            }
            places[lane].is_at_end =
                places[lane].is_busy &&
                load_block(&lanes, lane, names[places[lane].name], places[lane].offset);
            places[lane].offset += BLOCK_SIZE;
        }
        mix(unit, &lanes);
        for (unsigned lane = 0; lane < LANES; lane++) {
            if (!places[lane].is_at_end)
                continue;
            md5s[places[lane].name] = lanes.state[0][lane] | (uint64_t)lanes.state[1][lane] << 32;
            places[lane].is_busy = false;
            finished++;
        }
    }
}
