/*
 * Wherever the pages happen to start, a set covers on average its own bytes plus each gap between
 * its members, a gap counting as a page at most. Reversing a stretch of the order changes only the
 * gaps across its two ends, so the travelling salesman's 2-opt applies. It works on blocks cut
 * where neighbours differ most: first across the whole order, then in ever smaller windows.
 */
#include "base/memory.h"
#include "base/number.h"
#include "base/sort.h"
#include "base/vector.h"
#include "graph/locality.h"

enum {
    MOST_BLOCKS = 64, /* With the two that hold a window's surroundings, and never move. */
    MOST_SWEEPS = 8,
    WINDOW_SHRINKAGE = 4,
    /* A window costs time for every chain, so with many chains the small windows are left out. */
    MOST_WINDOWS_TIMES_CHAINS = 4096,
};

struct item_block {
    size_t begin, end; /* In the order as it was before the window's moves. */
    bool is_reversed;
    float size;
    float *head, *tail; /* By set: how far its nearest member is from that end. */
};

struct untangler {
    const struct pk_locality *problem;
    uint32_t *order;
    size_t set_count;
    float page;
    struct item_block blocks[MOST_BLOCKS];
    size_t block_count;
    /* By block and set: from the block's start to the nearest member before it, and from it on. */
    float *behind, *ahead;
    float *ends; /* Room for the blocks' heads and tails. */
};

static void untangler_deinit(struct untangler *untangler) {
    free(untangler->behind);
    free(untangler->ahead);
    free(untangler->ends);
}

static inline float lesser(float a, float b) { return a < b ? a : b; }

/* The weight of the sets that hold just one of the two items. */
static float difference(const struct pk_locality *problem, uint32_t first, uint32_t second) {
    const uint32_t *a = problem->sets + problem->first_sets[first];
    const uint32_t *b = problem->sets + problem->first_sets[second];
    const uint32_t *const a_end = problem->sets + problem->first_sets[first + 1];
    const uint32_t *const b_end = problem->sets + problem->first_sets[second + 1];
    float weight = 0;
    while (a < a_end || b < b_end) {
        const uint32_t in_a = a < a_end ? *a : UINT32_MAX, in_b = b < b_end ? *b : UINT32_MAX;
        const uint64_t lowest = pk_min(in_a, in_b);
        const uint64_t chain_end = (lowest / PK_CHAIN_LENGTH + 1) * PK_CHAIN_LENGTH;
        for (uint64_t set = lowest; set < pk_min(pk_max(in_a, in_b), chain_end); set++)
            weight += problem->weights[set];
        a += in_a < chain_end;
        b += in_b < chain_end;
    }
    return weight;
}

/* A distance of a page or more is given as a page. */
static void measure_end(const struct untangler *untangler, const struct item_block *block,
                        bool is_head, float *distances) {
    const struct pk_locality *const problem = untangler->problem;
    for (size_t set = 0; set < untangler->set_count; set++)
        distances[set] = untangler->page;
    float distance = 0;
    for (size_t i = 0; i < block->end - block->begin && distance < untangler->page; i++) {
        const uint32_t item = untangler->order[is_head ? block->begin + i : block->end - 1 - i];
        for (size_t j = problem->first_sets[item]; j < problem->first_sets[item + 1]; j++)
            distances[problem->sets[j]] = lesser(distances[problem->sets[j]], distance);
        distance += (float)problem->sizes[item];
    }
    for (size_t set = 0; set < untangler->set_count; set++)
        if (set % PK_CHAIN_LENGTH)
            distances[set] = lesser(distances[set], distances[set - 1]);
}

static void add_block(struct untangler *untangler, size_t begin, size_t end) {
    float *const ends = untangler->ends + 2 * untangler->block_count * untangler->set_count;
    struct item_block *const block = &untangler->blocks[untangler->block_count++];
    *block = (struct item_block){begin, end, .head = ends, .tail = ends + untangler->set_count};
    for (size_t i = begin; i < end && block->size < untangler->page; i++)
        block->size += (float)untangler->problem->sizes[untangler->order[i]];
    measure_end(untangler, block, true, block->head);
    measure_end(untangler, block, false, block->tail);
}

static struct pk_error *cut_blocks(struct untangler *untangler, size_t begin, size_t end) {
    PK_AUTO_VECTOR(struct pk_pair) cuts = {0};
    for (size_t i = begin + 1; i < end; i++) {
        const float weight =
            difference(untangler->problem, untangler->order[i - 1], untangler->order[i]);
        uint32_t bits; /* Those of a positive float rise with its value. */
        memcpy(&bits, &weight, sizeof bits);
        if (bits)
            PK_TRY(pk_vector_push(&cuts, (struct pk_pair){~bits, i}));
    }
    PK_TRY(pk_sort_pairs(cuts.items, cuts.count));
    cuts.count = pk_min(cuts.count, MOST_BLOCKS - 3);
    for (size_t i = 0; i < cuts.count; i++)
        cuts.items[i].key = cuts.items[i].value;
    PK_TRY(pk_sort_pairs(cuts.items, cuts.count));

    untangler->block_count = 0;
    add_block(untangler, 0, begin);
    for (size_t i = 0; i <= cuts.count; i++)
        add_block(untangler, i ? cuts.items[i - 1].key : begin,
                  i < cuts.count ? cuts.items[i].key : end);
    add_block(untangler, end, untangler->problem->item_count);
    return NULL;
}

static void measure_cuts(struct untangler *untangler) {
    const size_t sets = untangler->set_count, last = untangler->block_count - 1;
    const struct item_block *const blocks = untangler->blocks;
    memcpy(untangler->behind + sets, blocks[0].tail, sets * sizeof(float));
    memcpy(untangler->ahead + last * sets, blocks[last].head, sets * sizeof(float));
    for (size_t i = 1, j = last - 1; i < last; i++, j--) {
        float *const behind = untangler->behind + i * sets;
        float *const ahead = untangler->ahead + j * sets;
        for (size_t set = 0; set < sets; set++) {
            behind[sets + set] = lesser(blocks[i].tail[set], behind[set] + blocks[i].size);
            ahead[set] = lesser(blocks[j].head[set], ahead[sets + set] + blocks[j].size);
        }
    }
}

/* What is saved by reversing blocks `first` to `end` - 1, which come to `size` bytes. */
static float gain_of_reversal(const struct untangler *untangler, size_t first, size_t end,
                              float size) {
    const size_t sets = untangler->set_count;
    const float *const before = untangler->behind + first * sets;
    const float *const head = untangler->ahead + first * sets;
    const float *const tail = untangler->behind + end * sets;
    const float *const after = untangler->ahead + end * sets;
    const float *const weights = untangler->problem->weights;
    const float page = untangler->page;
    float gains[PK_CHAIN_LENGTH] = {0}; /* Separate sums let the compiler use vectors. */
    for (size_t chain = 0; chain < sets; chain += PK_CHAIN_LENGTH) {
        for (size_t place = 0; place < PK_CHAIN_LENGTH; place++) {
            const size_t set = chain + place;
            /* A member that lies beyond the stretch does not turn with it. */
            const float from_head = head[set] < size ? head[set] : page;
            const float from_tail = tail[set] < size ? tail[set] : page;
            gains[place] +=
                weights[set] *
                ((lesser(before[set] + from_head, page) + lesser(from_tail + after[set], page)) -
                 (lesser(before[set] + from_tail, page) + lesser(from_head + after[set], page)));
        }
    }
    float gain = 0;
    for (size_t place = 0; place < PK_CHAIN_LENGTH; place++)
        gain += gains[place];
    return gain;
}

static struct item_block turned(struct item_block block) {
    return (struct item_block){block.begin, block.end,  !block.is_reversed,
                               block.size,  block.tail, block.head};
}

/* Makes the best reversal that starts at block `first`, if any gains. */
static bool reverse_from(struct untangler *untangler, size_t first) {
    struct item_block *const blocks = untangler->blocks;
    float best_gain = 0, size = 0;
    size_t best_end = 0;
    for (size_t end = first + 1; end < untangler->block_count; end++) {
        size += blocks[end - 1].size;
        const float gain = gain_of_reversal(untangler, first, end, size);
        if (gain > best_gain) {
            best_gain = gain;
            best_end = end;
        }
    }
    if (!best_end)
        return false;
    for (size_t i = first, j = best_end - 1; i <= j; i++, j--) {
        const struct item_block moved = blocks[i];
        blocks[i] = turned(blocks[j]);
        blocks[j] = turned(moved);
    }
    measure_cuts(untangler);
    return true;
}

static struct pk_error *untangle_window(struct untangler *untangler, size_t begin, size_t end) {
    PK_TRY(cut_blocks(untangler, begin, end));
    measure_cuts(untangler);
    bool has_gained = true;
    for (unsigned sweep = 0; has_gained && sweep < MOST_SWEEPS; sweep++) {
        has_gained = false;
        for (size_t first = 1; first + 1 < untangler->block_count; first++)
            has_gained |= reverse_from(untangler, first);
    }
    PK_AUTO_VECTOR(uint32_t) items = {0};
    for (size_t i = 1; i + 1 < untangler->block_count; i++) {
        const struct item_block *const block = &untangler->blocks[i];
        for (size_t j = 0; j < block->end - block->begin; j++)
            PK_TRY(pk_vector_push(
                &items,
                untangler->order[block->is_reversed ? block->end - 1 - j : block->begin + j]));
    }
    for (size_t i = 0; i < items.count; i++)
        untangler->order[begin + i] = items.items[i];
    return NULL;
}

struct pk_error *pk_locality_untangle(const struct pk_locality *problem, uint32_t *order) {
    const size_t count = problem->item_count;
    if (!count || problem->chain_count > MOST_WINDOWS_TIMES_CHAINS)
        return NULL;
    PK_CLEANUP(untangler_deinit)
    struct untangler untangler = {problem, order, problem->chain_count * PK_CHAIN_LENGTH,
                                  (float)problem->page_size};
    PK_TRY(pk_allocate(&untangler.behind, MOST_BLOCKS * untangler.set_count));
    PK_TRY(pk_allocate(&untangler.ahead, MOST_BLOCKS * untangler.set_count));
    PK_TRY(pk_allocate(&untangler.ends, 2 * (MOST_BLOCKS * untangler.set_count)));
    for (size_t windows = 1; windows * problem->chain_count <= MOST_WINDOWS_TIMES_CHAINS;
         windows *= WINDOW_SHRINKAGE) {
        for (size_t i = 0; i < windows; i++)
            PK_TRY(untangle_window(&untangler, count * i / windows, count * (i + 1) / windows));
        if (count / windows < MOST_BLOCKS)
            break;
    }
    return NULL;
}
