#include "base/sort.h"

#include "base/hash.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/vector.h"
#include "wire/endian.h"

enum { FEW_PAIRS = 32, RADIX = 256, LOOKAHEAD = 8 };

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

/* Mangled names often agree for hundreds of bytes, which need not be sorted seven at a time. */
static size_t common_depth(const struct pk_pair *pairs, struct tie tie,
                           const struct pk_str *strings) {
    const struct pk_str first = strings[pairs[tie.start].value];
    size_t common = first.size;
    for (size_t i = tie.start + 1; i < tie.end && common > tie.depth; i++) {
        const struct pk_str other = strings[pairs[i].value];
        const size_t end = pk_min(common, other.size);
        for (common = tie.depth; common + 8 <= end && pk_load_le64(first.data + common) ==
                                                          pk_load_le64(other.data + common);)
            common += 8;
    }
    return common;
}

struct ties {
    struct tie *items;
    size_t count, capacity;
};

struct string_sort {
    struct pk_pair *pairs, *scratch;
    const struct pk_str *strings;
};

/* Sorts a tie by its next bytes, and adds the ties that are left in it to `left`. */
static struct pk_error *split_tie(const struct string_sort *sort, struct tie tie,
                                  struct ties *left) {
    struct pk_pair *const pairs = sort->pairs;
    const struct pk_str *const strings = sort->strings;
    tie.depth = common_depth(pairs, tie, strings);
    for (size_t i = tie.start; i < tie.end; i++)
        pairs[i].key = string_key(strings[pairs[i].value], tie.depth);
    radix_sort(pairs + tie.start, sort->scratch + tie.start, tie.end - tie.start);
    for (size_t start = tie.start, end = start; start < tie.end; start = end) {
        while (end < tie.end && pairs[end].key == pairs[start].key)
            end++;
        if (end - start > 1 && (pairs[start].key & 0xff) > BYTES_PER_KEY)
            PK_TRY(pk_vector_push(left, (struct tie){start, end, tie.depth + BYTES_PER_KEY}));
    }
    return NULL;
}

static struct pk_error *sort_strings(uint32_t *numbers, size_t count,
                                     const struct pk_str *strings) {
    if (count < 2)
        return NULL;
    PK_AUTO_FREE struct pk_pair *pairs = NULL;
    PK_TRY(pk_allocate(&pairs, 2 * count));
    for (size_t i = 0; i < count; i++) {
        pairs[i].value = numbers[i];
        pk_prefetch_name(strings[numbers[i]].data);
    }
    const struct string_sort sort = {pairs, pairs + count, strings};
    PK_AUTO_FREE struct ties ties = {0};
    PK_TRY(pk_vector_push(&ties, (struct tie){0, count, 0}));
    while (ties.count)
        PK_TRY(split_tie(&sort, ties.items[--ties.count], &ties));
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)pairs[i].value;
    return NULL;
}

/*
 * Many strings are first dealt into piles, between bounds that are taken from a sample. Threads
 * share both the dealing and the piles, and a pile's strings stay in the cache while it is sorted.
 */
enum { STRINGS_PER_PILE = 2048, MOST_PILES = 1024, SAMPLES_PER_PILE = 8 };

struct piles {
    uint32_t *numbers;
    const struct pk_str *strings;
    size_t count;                     /* A power of two. */
    struct pk_str bounds[MOST_PILES]; /* No string of a pile is before its bound. */
    size_t starts[MOST_PILES + 1];    /* In `numbers`, once they are dealt. */
    uint16_t *choices;                /* For each of `numbers`, before that. */
};

static struct pk_error *choose_bounds(struct piles *piles, size_t count) {
    uint32_t sample[MOST_PILES * SAMPLES_PER_PILE];
    const size_t sample_size = piles->count * SAMPLES_PER_PILE;
    for (size_t i = 0; i < sample_size; i++)
        sample[i] = piles->numbers[pk_hash_u64(i) % count];
    PK_TRY(sort_strings(sample, sample_size, piles->strings));
    for (size_t pile = 1; pile < piles->count; pile++)
        piles->bounds[pile] = piles->strings[sample[pile * SAMPLES_PER_PILE]];
    return NULL;
}

static struct pk_error *choose_piles(void *context, struct pk_batch batch) {
    const struct piles *const piles = context;
    for (size_t i = batch.first; i < batch.end; i++) {
        if (i + LOOKAHEAD < batch.end)
            pk_prefetch_name(piles->strings[piles->numbers[i + LOOKAHEAD]].data);
        const struct pk_str string = piles->strings[piles->numbers[i]];
        size_t pile = 0;
        for (size_t step = piles->count / 2; step; step /= 2)
            pile += pk_str_compare(string, piles->bounds[pile + step]) >= 0 ? step : 0;
        piles->choices[i] = (uint16_t)pile;
    }
    return NULL;
}

static struct pk_error *deal(struct piles *piles, size_t count) {
    PK_AUTO_VECTOR(uint32_t) undealt = {0};
    PK_TRY(pk_vector_append(&undealt, piles->numbers, count));
    for (size_t i = 0; i < count; i++)
        piles->starts[piles->choices[i] + 1]++;
    size_t next[MOST_PILES];
    for (size_t pile = 0; pile < piles->count; pile++) {
        next[pile] = piles->starts[pile];
        piles->starts[pile + 1] += piles->starts[pile];
    }
    for (size_t i = 0; i < count; i++)
        piles->numbers[next[piles->choices[i]]++] = undealt.items[i];
    return NULL;
}

static struct pk_error *sort_pile(void *context, size_t pile, unsigned worker) {
    (void)worker;
    const struct piles *const piles = context;
    return sort_strings(piles->numbers + piles->starts[pile],
                        piles->starts[pile + 1] - piles->starts[pile], piles->strings);
}

struct pk_error *pk_sort_by_string_on(uint64_t threads, uint32_t *numbers, size_t count,
                                      const struct pk_str *strings) {
    if (count <= STRINGS_PER_PILE)
        return sort_strings(numbers, count, strings);
    PK_AUTO_FREE uint16_t *choices = NULL;
    PK_TRY(pk_allocate(&choices, count));
    struct piles piles = {numbers, strings, .count = 1, .choices = choices};
    while (piles.count < MOST_PILES && piles.count * STRINGS_PER_PILE < count)
        piles.count *= 2;
    PK_TRY(choose_bounds(&piles, count));
    PK_TRY(pk_parallel_batches(threads, count, choose_piles, &piles));
    PK_TRY(deal(&piles, count));
    return pk_parallel_for(threads, piles.count, sort_pile, &piles);
}
