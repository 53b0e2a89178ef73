#include "base/sort.h"

#include "base/number.h"
#include "base/parallel.h"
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

enum { BYTES_PER_KEY = 7, STRINGS_PER_THREAD = 4096, TIES_PER_TASK = 4 };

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
    struct ties tasks;
};

/* Sorts a tie by its next bytes, and adds the ties that are left in it to `left`. */
static struct pk_error *split_tie(const struct string_sort *sort, struct tie tie,
                                  struct ties *left) {
    struct pk_pair *const pairs = sort->pairs;
    const struct pk_str *const strings = sort->strings;
    if (tie.depth)
        tie.depth = common_depth(pairs, tie, strings);
    for (size_t i = tie.start; i < tie.end; i++) {
        if (i + 2 * lookahead < tie.end) {
            __builtin_prefetch(&strings[pairs[i + 2 * lookahead].value]);
            __builtin_prefetch(strings[pairs[i + lookahead].value].data + tie.depth);
        }
        pairs[i].key = string_key(strings[pairs[i].value], tie.depth);
    }
    radix_sort(pairs + tie.start, sort->scratch + tie.start, tie.end - tie.start);
    for (size_t start = tie.start, end = start; start < tie.end; start = end) {
        while (end < tie.end && pairs[end].key == pairs[start].key)
            end++;
        if (end - start > 1 && (pairs[start].key & 0xff) > BYTES_PER_KEY)
            PK_TRY(pk_vector_push(left, (struct tie){start, end, tie.depth + BYTES_PER_KEY}));
    }
    return NULL;
}

static struct pk_error *settle_ties(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct string_sort *const sort = context;
    const size_t first = task * TIES_PER_TASK;
    PK_AUTO_FREE struct ties ties = {0};
    PK_TRY(pk_vector_append(&ties, sort->tasks.items + first,
                            pk_min(TIES_PER_TASK, sort->tasks.count - first)));
    while (ties.count)
        PK_TRY(split_tie(sort, ties.items[--ties.count], &ties));
    return NULL;
}

static void string_sort_deinit(struct string_sort *sort) {
    free(sort->pairs);
    pk_vector_deinit(&sort->tasks);
}

struct pk_error *pk_sort_by_string_on(uint64_t threads, uint32_t *numbers, size_t count,
                                      const struct pk_str *strings) {
    PK_CLEANUP(string_sort_deinit) struct string_sort sort = {.strings = strings};
    PK_TRY(pk_allocate(&sort.pairs, 2 * count));
    sort.scratch = sort.pairs + count;
    for (size_t i = 0; i < count; i++)
        sort.pairs[i].value = numbers[i];

    /* Large ties are split here, until threads can share out the rest. */
    threads = pk_thread_count(threads, count / STRINGS_PER_THREAD);
    PK_AUTO_FREE struct ties large = {0};
    PK_TRY(pk_vector_push(&large, (struct tie){0, count, 0}));
    while (large.count) {
        const struct tie tie = large.items[--large.count];
        PK_TRY(threads == 1 || tie.end - tie.start > count / (2 * threads)
                   ? split_tie(&sort, tie, &large)
                   : pk_vector_push(&sort.tasks, tie));
    }
    PK_TRY(pk_parallel_for(threads, (sort.tasks.count + TIES_PER_TASK - 1) / TIES_PER_TASK,
                           settle_ties, &sort));
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)sort.pairs[i].value;
    return NULL;
}
