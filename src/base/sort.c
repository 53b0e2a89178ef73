#include "base/sort.h"

#include "base/number.h"
#include "base/vector.h"
#include "wire/endian.h"

enum { FEW_PAIRS = 32, RADIX = 256 };
static const size_t lookahead = 8;

static void insertion_sort(struct pk_pair *pairs, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const struct pk_pair moved = pairs[i];
        size_t hole = i;
        for (; hole > 0 && pairs[hole - 1].key > moved.key; hole--)
            pairs[hole] = pairs[hole - 1];
        pairs[hole] = moved;
    }
}

/* Splits on the highest eight bits that differ, so it recurses at most eight deep. */
static void radix_sort(struct pk_pair *pairs, struct pk_pair *scratch, size_t count) {
    if (count <= FEW_PAIRS) {
        insertion_sort(pairs, count);
        return;
    }
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= pairs[i].key ^ pairs[0].key;
    if (!differing)
        return;
    const int width = 64 - __builtin_clzll(differing);
    const int shift = width > 8 ? width - 8 : 0;

    size_t ends[RADIX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        ends[((pairs[i].key >> shift) % RADIX) + 1]++;
    for (size_t digit = 1; digit < RADIX; digit++)
        ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++)
        scratch[ends[(pairs[i].key >> shift) % RADIX]++] = pairs[i];
    memcpy(pairs, scratch, count * sizeof *pairs);

    for (size_t digit = 0, start = 0; shift > 0 && digit < RADIX; start = ends[digit++])
        if (ends[digit] - start > 1)
            radix_sort(pairs + start, scratch, ends[digit] - start);
}

struct pk_error *pk_sort_pairs(struct pk_pair *pairs, size_t count) {
    PK_AUTO_FREE struct pk_pair *scratch = NULL;
    if (count > FEW_PAIRS)
        PK_TRY(pk_allocate(&scratch, count));
    radix_sort(pairs, scratch, count);
    return NULL;
}

enum { BYTES_PER_KEY = 7 };

/* Seven bytes from `depth` on, then how many of them exist: 8 if the string goes on. */
static uint64_t string_key(struct pk_str string, size_t depth) {
    const size_t left = string.size - depth;
    uint8_t bytes[8] = {0};
    if (left > BYTES_PER_KEY)
        memcpy(bytes, string.data + depth, sizeof bytes);
    else if (left)
        memcpy(bytes, string.data + depth, left);
    return (__builtin_bswap64(pk_load_le64(bytes)) & ~(uint64_t)0xff) |
           pk_min(left, BYTES_PER_KEY + 1);
}

/* Strings that agree in their first `depth` bytes. */
struct tie {
    size_t start, end, depth;
};

struct pk_error *pk_sort_by_string(uint32_t *numbers, size_t count, const struct pk_str *strings) {
    PK_AUTO_FREE struct pk_pair *pairs = NULL;
    PK_TRY(pk_allocate(&pairs, 2 * count));
    struct pk_pair *const scratch = pairs + count;
    for (size_t i = 0; i < count; i++)
        pairs[i].value = numbers[i];

    PK_AUTO_VECTOR(struct tie) ties = {0};
    PK_TRY(pk_vector_push(&ties, (struct tie){0, count, 0}));
    while (ties.count) {
        const struct tie tie = ties.items[--ties.count];
        for (size_t i = tie.start; i < tie.end; i++) {
            if (i + 2 * lookahead < tie.end) {
                __builtin_prefetch(&strings[pairs[i + 2 * lookahead].value]);
                __builtin_prefetch(strings[pairs[i + lookahead].value].data + tie.depth);
            }
            pairs[i].key = string_key(strings[pairs[i].value], tie.depth);
        }
        radix_sort(pairs + tie.start, scratch, tie.end - tie.start);
        for (size_t start = tie.start, end = start; start < tie.end; start = end) {
            while (end < tie.end && pairs[end].key == pairs[start].key)
                end++;
            if (end - start > 1 && (pairs[start].key & 0xff) > BYTES_PER_KEY)
                PK_TRY(pk_vector_push(&ties, (struct tie){start, end, tie.depth + BYTES_PER_KEY}));
        }
    }
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)pairs[i].value;
    return NULL;
}
