#include "coverage/model/segments.h"

#include "base/hash.h"
#include "base/number.h"

/* Outer regions first. Of those with one extent, the first kind is the one that counts. */
static inline int compare_regions(const void *first, const void *second) {
    const struct pk_cov_region *const a = first, *const b = second;
    if (a->start != b->start)
        return pk_compare(a->start, b->start);
    return a->end != b->end ? pk_compare(b->end, a->end) : pk_compare(a->kind, b->kind);
}

/* One function's regions are stored almost in order. Gives up if these are not. */
static bool copy_by_insertion(struct pk_cov_region *sorted, const struct pk_cov_region *regions,
                              size_t count) {
    enum { MOVES_PER_REGION = 8 };
    for (size_t i = 0, moves = 0; i < count; i++) {
        size_t hole = i;
        for (; hole && compare_regions(&sorted[hole - 1], &regions[i]) > 0; hole--)
            sorted[hole] = sorted[hole - 1];
        sorted[hole] = regions[i];
        moves += i - hole;
        if (moves > (i + 1) * MOVES_PER_REGION)
            return false;
    }
    return true;
}

/* A template's instantiations repeat its regions, so few are left to sort once they are added. */
static struct pk_error *copy_distinct(struct pk_cov_segments *segments,
                                      const struct pk_cov_region *regions, size_t count) {
    PK_CLEANUP(pk_index_deinit) struct pk_index index = {0};
    struct pk_cov_region *const distinct = segments->regions.items;
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = pk_hash_pair(regions[i].start, regions[i].end);
        struct pk_cov_region *same = NULL;
        for (struct pk_lookup at = pk_index_lookup(&index, hash); !same && pk_lookup_next(&at);)
            if (!compare_regions(&distinct[at.row], &regions[i]))
                same = &distinct[at.row];
        if (same) {
            same->count = pk_saturating_add(same->count, regions[i].count);
        } else {
            distinct[index.count] = regions[i];
            PK_TRY(pk_index_insert(&index, hash, index.count));
        }
    }
    segments->regions.count = index.count;
    qsort(distinct, index.count, sizeof *distinct, compare_regions);
    return NULL;
}

/* A macro that is all another macro is both code and an expansion, and must not count twice. */
static void combine_equal_extents(struct pk_cov_segments *segments) {
    struct pk_cov_region *const regions = segments->regions.items;
    size_t last = 0;
    for (size_t i = 1; i < segments->regions.count; i++) {
        if (regions[i].start != regions[last].start || regions[i].end != regions[last].end)
            regions[++last] = regions[i];
        else if (regions[i].kind == regions[last].kind)
            regions[last].count = pk_saturating_add(regions[last].count, regions[i].count);
    }
    segments->regions.count = last + 1;
}

/*
 * A sweep through the file. The regions that it is inside are held twice: in a heap, to find the
 * next to end, and on a stack, to find the last that started. Every `return` in a function starts
 * a region that lasts to its end, so there can be very many.
 */
struct sweep {
    struct pk_cov_segments *segments;
    const struct pk_cov_region *regions;
    uint32_t *heap, *stack;
    size_t heap_size, stack_size;
};

static bool ends_first(const struct sweep *sweep, uint32_t a, uint32_t b) {
    const uint64_t a_end = sweep->regions[a].end, b_end = sweep->regions[b].end;
    return a_end != b_end ? a_end < b_end : a < b;
}

static void enter(struct sweep *sweep, uint32_t region) {
    sweep->stack[sweep->stack_size++] = region;
    size_t hole = sweep->heap_size++;
    for (; hole && ends_first(sweep, region, sweep->heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        sweep->heap[hole] = sweep->heap[(hole - 1) / 2];
    sweep->heap[hole] = region;
}

static const struct pk_cov_region *leave_first(struct sweep *sweep) {
    uint32_t *const heap = sweep->heap;
    const uint32_t first = heap[0], moved = heap[--sweep->heap_size];
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < sweep->heap_size; hole = child) {
        child += child + 1 < sweep->heap_size && ends_first(sweep, heap[child + 1], heap[child]);
        if (!ends_first(sweep, heap[child], moved))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = moved;
    return &sweep->regions[first];
}

/* Null outside all regions. */
static const struct pk_cov_region *innermost(const struct sweep *sweep) {
    return sweep->stack_size ? &sweep->regions[sweep->stack[sweep->stack_size - 1]] : NULL;
}

static void add_uncounted(const struct sweep *sweep, uint64_t start, bool is_entry) {
    sweep->segments->items[sweep->segments->count++] =
        (struct pk_cov_segment){.start = start, .is_entry = is_entry};
}

/* A segment that would change nothing is left out. */
static void add_counted(const struct sweep *sweep, const struct pk_cov_region *region,
                        uint64_t start, bool is_entry) {
    struct pk_cov_segments *const segments = sweep->segments;
    const bool has_count = region->kind != PK_COV_SKIPPED;
    if (!is_entry && segments->count) {
        const struct pk_cov_segment *const last = &segments->items[segments->count - 1];
        if (!last->is_entry && last->has_count == has_count && last->count == region->count)
            return;
    }
    segments->items[segments->count++] = (struct pk_cov_segment){
        start, has_count ? region->count : 0, has_count, is_entry, region->kind == PK_COV_GAP};
}

static bool has_ended(const struct sweep *sweep, uint64_t position) {
    return sweep->heap_size && sweep->regions[sweep->heap[0]].end <= position;
}

static void advance(struct sweep *sweep, uint64_t position) {
    const struct pk_cov_region *ended = NULL;
    while (has_ended(sweep, position)) {
        const struct pk_cov_region *next = leave_first(sweep);
        while (has_ended(sweep, next->end))
            next = leave_first(sweep);
        if (ended)
            add_counted(sweep, next, ended->end, false);
        ended = next;
    }
    while (sweep->stack_size && innermost(sweep)->end <= position)
        sweep->stack_size--;
    if (!ended || ended->end == position)
        return;
    if (sweep->stack_size)
        add_counted(sweep, innermost(sweep), ended->end, false);
    else
        add_uncounted(sweep, ended->end, false);
}

/* It is never entered, and shows the count around it. */
static void add_empty_region(const struct sweep *sweep, const struct pk_cov_region *region,
                             bool is_last) {
    const struct pk_cov_region *const around = innermost(sweep);
    const bool is_entry = region->kind != PK_COV_GAP;
    if (!is_last && region->kind != PK_COV_SKIPPED) {
        add_counted(sweep, around ? around : region, region->start, is_entry);
        return;
    }
    add_uncounted(sweep, region->start, is_entry);
    if (around)
        add_counted(sweep, around, region->start, false);
}

static void sweep_regions(struct pk_cov_segments *segments) {
    const size_t count = segments->regions.count;
    const struct pk_cov_region *const regions = segments->regions.items;
    struct sweep sweep = {segments, regions, segments->numbers.items,
                          segments->numbers.items + count};
    for (uint32_t i = 0; i < count; i++) {
        const struct pk_cov_region *const region = &regions[i];
        advance(&sweep, region->start);
        if (region->start == region->end) {
            add_empty_region(&sweep, region, i + 1 == count);
            continue;
        }
        if (i + 1 == count || regions[i + 1].start != region->start)
            add_counted(&sweep, region, region->start, region->kind != PK_COV_GAP);
        enter(&sweep, i);
    }
    advance(&sweep, UINT64_MAX);
}

struct pk_error *pk_cov_build_segments(struct pk_cov_segments *segments,
                                       const struct pk_cov_region *regions, size_t count) {
    segments->count = segments->regions.count = 0;
    if (!count)
        return NULL;
    PK_TRY(pk_vector_reserve(&segments->regions, count));
    if (copy_by_insertion(segments->regions.items, regions, count))
        segments->regions.count = count;
    else
        PK_TRY(copy_distinct(segments, regions, count));
    combine_equal_extents(segments);
    /* A region makes two segments at most. */
    PK_TRY(pk_vector_reserve(segments, 2 * segments->regions.count));
    PK_TRY(pk_vector_reserve(&segments->numbers, 2 * segments->regions.count));
    sweep_regions(segments);
    return NULL;
}

void pk_cov_segments_deinit(struct pk_cov_segments *segments) {
    pk_vector_deinit(&segments->regions);
    pk_vector_deinit(&segments->numbers);
    pk_vector_deinit(segments);
}
