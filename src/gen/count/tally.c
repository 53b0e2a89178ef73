#include "gen/count/tally.h"

#include "base/number.h"

void pk_tally_deinit(struct pk_tally *tally) {
    pk_trie_deinit(&tally->stacks);
    pk_vector_deinit(&tally->ranges);
    pk_vector_deinit(&tally->branches);
    pk_vector_deinit(&tally->broken_ranges);
    pk_vector_deinit(&tally->vtable_loads);
}

static void add_to(uint64_t *sum, uint64_t count) { *sum = pk_saturating_add(*sum, count); }

struct pk_error *pk_tally_add(struct pk_tally *tally, struct pk_gen_report *report,
                              const struct pk_checked_trace *trace, uint64_t count,
                              uint32_t branch_context, uint32_t range_context) {
    pk_fit_add_trace(&tally->fit, trace, count);
    if (trace->to == PK_OUTSIDE)
        return NULL;
    if (trace->branch != PK_MISFITS)
        PK_TRY(pk_vector_push(&tally->branches, (struct pk_tally_row){trace->from, trace->to, count,
                                                                      branch_context}));
    if (trace->end == PK_NO_END || trace->end == PK_OUTSIDE)
        return NULL;
    add_to(&report->ranges, count);
    if (trace->run == PK_FITS)
        return pk_vector_push(&tally->ranges,
                              (struct pk_tally_row){trace->to, trace->end, count, range_context});
    add_to(&report->broken_ranges, count);
    return pk_vector_push(&tally->broken_ranges,
                          (struct pk_tally_row){trace->to, trace->end, count, PK_NONE});
}

struct pk_error *pk_tally_group(struct pk_tally_rows *rows) {
    size_t groups = 1; /* The empty context comes first, as its number wraps to zero. */
    for (size_t i = 0; i < rows->count; i++)
        groups = pk_max(groups, (uint32_t)(rows->items[i].context + 2));
    if (groups == 1)
        return NULL;
    PK_AUTO_FREE size_t *next = NULL;
    PK_AUTO_FREE struct pk_tally_row *grouped = NULL;
    PK_TRY(pk_allocate(&next, groups + 1));
    PK_TRY(pk_allocate(&grouped, rows->count));
    for (size_t i = 0; i < rows->count; i++)
        next[(uint32_t)(rows->items[i].context + 2)]++;
    for (size_t group = 1; group < groups; group++)
        next[group] += next[group - 1];
    for (size_t i = 0; i < rows->count; i++)
        grouped[next[(uint32_t)(rows->items[i].context + 1)]++] = rows->items[i];
    free(rows->items);
    rows->items = PK_TAKE(grouped);
    rows->capacity = rows->count;
    return NULL;
}

static int compare_rows(const void *left, const void *right) {
    const struct pk_tally_row *const a = left, *const b = right;
    if (a->context != b->context)
        return pk_compare(a->context, b->context);
    return a->from != b->from ? pk_compare(a->from, b->from) : pk_compare(a->to, b->to);
}

void pk_tally_sum(struct pk_tally_rows *rows) {
    if (!rows->count)
        return;
    qsort(rows->items, rows->count, sizeof *rows->items, compare_rows);
    size_t last = 0;
    for (size_t i = 1; i < rows->count; i++) {
        if (compare_rows(&rows->items[last], &rows->items[i]))
            rows->items[++last] = rows->items[i];
        else
            add_to(&rows->items[last].count, rows->items[i].count);
    }
    rows->count = last + 1;
}

struct pk_tally_rows pk_tally_take_context(struct pk_tally_rows *rest) {
    struct pk_tally_rows taken = {rest->items};
    for (; rest->count && rest->items->context == taken.items->context;
         rest->count--, rest->items++)
        taken.count++;
    return taken;
}

struct pk_error *pk_cut_ranges(struct pk_range_cutter *cutter, struct pk_tally_rows ranges) {
    cutter->pieces.count = cutter->ends.count = 0;
    PK_TRY(pk_vector_reserve(&cutter->ends, 2 * ranges.count));
    struct pk_pair *const ends = cutter->ends.items; /* An even value opens a range. */
    for (size_t i = 0; i < ranges.count; i++) {
        ends[2 * i] = (struct pk_pair){ranges.items[i].from, 2 * i};
        ends[2 * i + 1] = (struct pk_pair){pk_saturating_add(ranges.items[i].to, 1), 2 * i + 1};
    }
    PK_TRY(pk_sort_pairs(ends, 2 * ranges.count));
    __uint128_t sum = 0;
    for (size_t i = 0, open = 0; i + 1 < 2 * ranges.count; i++) {
        const struct pk_tally_row *const range = &ranges.items[ends[i].value / 2];
        const bool opens = ends[i].value % 2 == 0;
        sum = opens ? sum + range->count : sum - range->count;
        open = opens ? open + 1 : open - 1;
        if (open && ends[i].key < ends[i + 1].key)
            PK_TRY(pk_vector_push(&cutter->pieces,
                                  (struct pk_tally_row){ends[i].key, ends[i + 1].key - 1,
                                                        sum >> 64 ? UINT64_MAX : (uint64_t)sum,
                                                        range->context}));
    }
    return NULL;
}

void pk_range_cutter_deinit(struct pk_range_cutter *cutter) {
    pk_vector_deinit(&cutter->pieces);
    pk_vector_deinit(&cutter->ends);
}
