/*
 * A set with x bytes in a side of n bytes costs x log(n / x), which is least when it fills the side
 * or stays out. That is concave, so choosing every item's side by the present slopes can only lower
 * the cost: there are no swaps to pair up, and no oscillation to damp.
 */
#include <math.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/vector.h"
#include "graph/locality.h"

enum { LEFT, RIGHT };
enum { MOST_ROUNDS = 20 };

/* A side may be this far from half of the bytes, so that a cut can follow a set's edge. */
static const double most_imbalance = 0.3;
/* Added to each set's share of a side, to keep the slopes finite. */
static const float least_share = 0.01F;

struct item_range {
    size_t begin, end;
};

struct item_candidate {
    float pull;     /* Towards the right. */
    uint32_t place; /* In the range, before it is split. */
    uint32_t item;
    uint32_t side;
};

/* One thread's room for splitting a range. All of `bytes` is zero between splits. */
struct workspace {
    PK_VECTOR(struct item_candidate) candidates;
    PK_VECTOR(uint32_t) chains; /* Those that the range's items are in. */
    uint64_t (*bytes)[2];       /* By set and side, of the items that name the set. */
    float *pulls;               /* By set. */
    bool *has_chain;
    uint64_t side_bytes[2];
};

struct partitioner {
    const struct pk_locality *problem;
    uint32_t *order;
    PK_VECTOR(struct workspace) workspaces;
    PK_VECTOR(struct item_range) ranges;
    size_t *middles; /* By range; zero if it is too small to split. */
};

static void partitioner_deinit(struct partitioner *partitioner) {
    for (size_t i = 0; i < partitioner->workspaces.count; i++) {
        struct workspace *const space = &partitioner->workspaces.items[i];
        pk_vector_deinit(&space->candidates);
        pk_vector_deinit(&space->chains);
        free(space->bytes);
        free(space->pulls);
        free(space->has_chain);
    }
    pk_vector_deinit(&partitioner->workspaces);
    pk_vector_deinit(&partitioner->ranges);
    free(partitioner->middles);
}

/* Adds to both sides' totals. A size is subtracted by adding its unsigned negation. */
static void account(const struct pk_locality *problem, struct workspace *space, uint32_t item,
                    uint64_t left, uint64_t right) {
    space->side_bytes[LEFT] += left;
    space->side_bytes[RIGHT] += right;
    for (size_t i = problem->first_sets[item]; i < problem->first_sets[item + 1]; i++) {
        space->bytes[problem->sets[i]][LEFT] += left;
        space->bytes[problem->sets[i]][RIGHT] += right;
    }
}

static struct pk_error *start_split(const struct pk_locality *problem, struct workspace *space,
                                    const uint32_t *items, size_t count, uint64_t total) {
    space->candidates.count = space->chains.count = 0;
    space->side_bytes[LEFT] = space->side_bytes[RIGHT] = 0;
    for (uint32_t place = 0; place < count; place++) {
        const uint32_t item = items[place];
        const uint64_t size = problem->sizes[item];
        const bool is_left = !place || (place + 1 < count && !space->side_bytes[RIGHT] &&
                                        2 * space->side_bytes[LEFT] + size <= total);
        account(problem, space, item, is_left ? size : 0, is_left ? 0 : size);
        PK_TRY(pk_vector_push(&space->candidates,
                              (struct item_candidate){0, place, item, is_left ? LEFT : RIGHT}));
        for (size_t i = problem->first_sets[item]; i < problem->first_sets[item + 1]; i++) {
            const uint32_t chain = problem->sets[i] / PK_CHAIN_LENGTH;
            if (!space->has_chain[chain])
                PK_TRY(pk_vector_push(&space->chains, chain));
            space->has_chain[chain] = true;
        }
    }
    return NULL;
}

/* Returns the part of the pull that is the same for all items: that from the sides' sizes. */
static float find_set_pulls(const struct pk_locality *problem, struct workspace *space) {
    const float per_left = 1 / (float)space->side_bytes[LEFT];
    const float per_right = 1 / (float)space->side_bytes[RIGHT];
    float common = 0;
    for (size_t i = 0; i < space->chains.count; i++) {
        const size_t first = (size_t)space->chains.items[i] * PK_CHAIN_LENGTH;
        float left = 0, right = 0, slope = 0;
        for (size_t set = first; set < first + PK_CHAIN_LENGTH; set++) {
            if (space->bytes[set][LEFT] | space->bytes[set][RIGHT]) {
                left += (float)space->bytes[set][LEFT] * per_left;
                right += (float)space->bytes[set][RIGHT] * per_right;
                slope = logf((right + least_share) / (left + least_share));
            }
            space->pulls[set] = problem->weights[set] * slope;
            common += problem->weights[set] * (left - right);
        }
        for (size_t set = first + PK_CHAIN_LENGTH - 1; set > first; set--)
            space->pulls[set - 1] += space->pulls[set];
    }
    return common;
}

static int by_pull(const void *left, const void *right) {
    const struct item_candidate *const a = left, *const b = right;
    return a->pull != b->pull ? (a->pull > b->pull) - (a->pull < b->pull)
                              : pk_compare(a->place, b->place);
}

static int by_side(const void *left, const void *right) {
    const struct item_candidate *const a = left, *const b = right;
    return a->side != b->side ? pk_compare(a->side, b->side) : pk_compare(a->place, b->place);
}

/* Tells whether any item changed sides. */
static bool reassign(const struct pk_locality *problem, struct workspace *space) {
    struct item_candidate *const candidates = space->candidates.items;
    const size_t count = space->candidates.count;
    const float common = find_set_pulls(problem, space);
    for (size_t i = 0; i < count; i++) {
        const uint32_t item = candidates[i].item;
        float pull = common;
        for (size_t j = problem->first_sets[item]; j < problem->first_sets[item + 1]; j++)
            pull += space->pulls[problem->sets[j]];
        candidates[i].pull = pull;
    }
    qsort(candidates, count, sizeof *candidates, by_pull);

    const double total = (double)(space->side_bytes[LEFT] + space->side_bytes[RIGHT]);
    uint64_t before = 0;
    bool has_moved = false, is_left = true;
    for (size_t i = 0; i < count; i++) {
        const uint64_t size = problem->sizes[candidates[i].item];
        const double middle = ((double)before + (double)size / 2) / total;
        const int leaning = (candidates[i].pull > 0) - (candidates[i].pull < 0);
        const double limit = 0.5 - leaning * most_imbalance;
        is_left = !i || (is_left && i + 1 < count && middle <= limit);
        before += size;
        if (is_left != (candidates[i].side == LEFT)) {
            account(problem, space, candidates[i].item, is_left ? size : -size,
                    is_left ? -size : size);
            candidates[i].side = is_left ? LEFT : RIGHT;
            has_moved = true;
        }
    }
    return has_moved;
}

static struct pk_error *split_range(void *context, size_t task, unsigned worker) {
    const struct partitioner *const partitioner = context;
    const struct pk_locality *const problem = partitioner->problem;
    struct workspace *const space = &partitioner->workspaces.items[worker];
    const struct item_range range = partitioner->ranges.items[task];
    uint32_t *const items = partitioner->order + range.begin;
    const size_t count = range.end - range.begin;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += problem->sizes[items[i]];
    partitioner->middles[task] = 0;
    if (count < 2 || total <= problem->page_size / 2)
        return NULL;

    PK_TRY(start_split(problem, space, items, count, total));
    for (unsigned round = 0; round < MOST_ROUNDS && reassign(problem, space);)
        round++;
    qsort(space->candidates.items, count, sizeof *space->candidates.items, by_side);
    partitioner->middles[task] = range.begin;
    for (size_t i = 0; i < count; i++) {
        items[i] = space->candidates.items[i].item;
        partitioner->middles[task] += space->candidates.items[i].side == LEFT;
    }
    for (size_t i = 0; i < space->chains.count; i++) {
        const size_t chain = space->chains.items[i];
        memset(space->bytes + chain * PK_CHAIN_LENGTH, 0, PK_CHAIN_LENGTH * sizeof *space->bytes);
        space->has_chain[chain] = false;
    }
    return NULL;
}

static struct pk_error *replace_ranges_by_halves(struct partitioner *partitioner) {
    const size_t count = partitioner->ranges.count;
    for (size_t i = 0; i < count; i++) {
        const struct item_range range = partitioner->ranges.items[i];
        const size_t middle = partitioner->middles[i];
        if (middle) {
            PK_TRY(pk_vector_push(&partitioner->ranges, (struct item_range){range.begin, middle}));
            PK_TRY(pk_vector_push(&partitioner->ranges, (struct item_range){middle, range.end}));
        }
    }
    partitioner->ranges.count -= count;
    memmove(partitioner->ranges.items, partitioner->ranges.items + count,
            partitioner->ranges.count * sizeof *partitioner->ranges.items);
    return NULL;
}

struct pk_error *pk_locality_partition(const struct pk_locality *problem, uint64_t threads,
                                       uint32_t *order) {
    PK_CLEANUP(partitioner_deinit) struct partitioner partitioner = {problem, order};
    const unsigned workers = pk_thread_count(threads, problem->item_count);
    PK_TRY(pk_vector_extend(&partitioner.workspaces, workers));
    for (unsigned i = 0; i < workers; i++) {
        struct workspace *const space = &partitioner.workspaces.items[i];
        PK_TRY(pk_allocate(&space->bytes, problem->chain_count * PK_CHAIN_LENGTH));
        PK_TRY(pk_allocate(&space->pulls, problem->chain_count * PK_CHAIN_LENGTH));
        PK_TRY(pk_allocate(&space->has_chain, problem->chain_count));
    }
    PK_TRY(pk_allocate(&partitioner.middles, problem->item_count));
    PK_TRY(pk_vector_push(&partitioner.ranges, (struct item_range){0, problem->item_count}));
    while (partitioner.ranges.count) {
        PK_TRY(pk_parallel_for(workers, partitioner.ranges.count, split_range, &partitioner));
        PK_TRY(replace_ranges_by_halves(&partitioner));
    }
    return NULL;
}
