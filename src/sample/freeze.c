/* Turns what was appended to a profile into sorted arrays. */
#include <inttypes.h>

#include "base/pages.h"
#include "sample/profile.h"

enum { FEW_ROWS = 24, SMALLEST_BACKLOG = 1 << 16 };

typedef int compare_fn(const void *left, const void *right, void *name_ranks);

static int by_site_and_number(const void *left, const void *right,
                              void *name_ranks __attribute__((unused))) {
    const struct pk_sample_row *const a = left, *const b = right;
    return a->site != b->site ? pk_compare(a->site, b->site) : pk_compare(a->name, b->name);
}

static int by_name(const void *left, const void *right, void *name_ranks) {
    const struct pk_sample_row *const a = left, *const b = right;
    const uint32_t *const ranks = name_ranks;
    return pk_compare(ranks[a->name], ranks[b->name]);
}

static int by_falling_count(const void *left, const void *right, void *name_ranks) {
    const struct pk_sample_row *const a = left, *const b = right;
    return a->count != b->count ? pk_compare(b->count, a->count) : by_name(a, b, name_ranks);
}

/* Most runs are short or in order already. */
static inline void sort_rows(struct pk_sample_row *rows, size_t count, compare_fn *compare,
                             uint32_t *name_ranks) {
    for (size_t i = 1; i < count; i++) {
        if (compare(&rows[i - 1], &rows[i], name_ranks) <= 0)
            continue;
        if (count > FEW_ROWS) {
            qsort_r(rows, count, sizeof *rows, compare, name_ranks);
            return;
        }
        const struct pk_sample_row moved = rows[i];
        size_t hole = i;
        for (; hole > 0 && compare(&rows[hole - 1], &moved, name_ranks) > 0; hole--)
            rows[hole] = rows[hole - 1];
        rows[hole] = moved;
    }
}

/* A counting sort, which leaves the end of each node's rows in `ends`. */
static struct pk_error *group_by_node(struct pk_sample_table *table, uint32_t *ends, size_t nodes) {
    bool is_grouped = true;
    uint32_t previous = 0;
    for (size_t i = 0; i < table->rows.count; i++) {
        const uint32_t node = table->rows.items[i].node;
        is_grouped &= node >= previous && node != PK_NONE;
        previous = node;
        if (node != PK_NONE)
            ends[node]++;
    }
    uint32_t total = 0;
    for (size_t node = 0; node < nodes; node++) {
        total += ends[node];
        ends[node] = is_grouped ? total : total - ends[node];
    }
    if (is_grouped)
        return NULL;

    struct pk_sample_row *grouped;
    PK_TRY(pk_allocate(&grouped, total));
    pk_prefer_huge_pages(grouped, total * sizeof *grouped);
    for (size_t i = 0; i < table->rows.count; i++)
        if (table->rows.items[i].node != PK_NONE)
            grouped[ends[table->rows.items[i].node]++] = table->rows.items[i];
    free(table->rows.items);
    table->rows.items = grouped;
    table->rows.count = table->rows.capacity = total;
    return NULL;
}

/* Sorts and sums rows that come in sorted runs, and returns how many are left. */
static size_t merge_runs(struct pk_sample_node *node, struct pk_sample_row *rows, size_t count,
                         struct pk_sample_row *scratch) {
    size_t split = 1;
    while (split < count && by_site_and_number(&rows[split - 1], &rows[split], NULL) < 0)
        split++;
    if (split >= count)
        return count;
    split = pk_max(split, count / 2);
    const size_t left = merge_runs(node, rows, split, scratch);
    const size_t end = split + merge_runs(node, rows + split, count - split, scratch);
    memcpy(scratch, rows, left * sizeof *rows);
    size_t kept = 0;
    for (size_t i = 0, j = split; i < left || j < end; kept++) {
        int order = i == left ? 1 : -1;
        if (i < left && j < end)
            order = by_site_and_number(&scratch[i], &rows[j], NULL);
        rows[kept] = order <= 0 ? scratch[i++] : rows[j++];
        if (!order)
            pk_sample_accumulate(node, &rows[kept].count, rows[j++].count);
    }
    return kept;
}

static struct pk_error *sum_repeats(struct pk_sample *profile, struct pk_sample_table *table) {
    if (!table->rows.count)
        return NULL;
    if (table->rows.count > UINT32_MAX)
        return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "split the profile",
                            "a profile would hold more than %" PRIu32 " counts", UINT32_MAX);
    PK_AUTO_FREE uint32_t *starts = NULL;
    PK_TRY(pk_allocate(&starts, profile->nodes.count + 1));
    PK_TRY(group_by_node(table, starts + 1, profile->nodes.count));

    struct pk_sample_row *const rows = table->rows.items;
    PK_AUTO_VECTOR(struct pk_sample_row) scratch = {0};
    uint32_t kept = 0, next = 0;
    for (size_t node = 0; node < profile->nodes.count; node++) {
        const uint32_t end = starts[node + 1];
        PK_TRY(pk_vector_reserve(&scratch, end - next));
        const size_t count =
            merge_runs(&profile->nodes.items[node], rows + next, end - next, scratch.items);
        if (kept != next)
            memmove(rows + kept, rows + next, count * sizeof *rows);
        kept += (uint32_t)count;
        next = end;
        starts[node + 1] = kept;
    }
    free(table->starts);
    table->starts = PK_TAKE(starts);
    table->sorted_nodes = profile->nodes.count;
    table->sorted_rows = table->rows.count = kept;
    return NULL;
}

struct pk_error *pk_sample_compact(struct pk_sample *profile) {
    for (size_t kind = 0; kind < PK_SAMPLE_TABLES; kind++) {
        struct pk_sample_table *const table = &profile->tables[kind];
        if (table->rows.count > (3 * table->sorted_rows) + SMALLEST_BACKLOG)
            PK_TRY(sum_repeats(profile, table));
    }
    return NULL;
}

static void order_within_sites(struct pk_sample_table *table, compare_fn *compare,
                               uint32_t *name_ranks) {
    struct pk_sample_row *const rows = table->rows.items;
    for (size_t start = 0, end = 0; start < table->rows.count; start = end) {
        while (end < table->rows.count && rows[end].node == rows[start].node &&
               rows[end].site == rows[start].site)
            end++;
        sort_rows(rows + start, end - start, compare, name_ranks);
    }
}

static struct pk_error *rank_names(struct pk_sample *profile) {
    const size_t count = pk_sample_name_count(profile);
    PK_AUTO_FREE uint32_t *sorted = NULL;
    PK_TRY(pk_allocate(&sorted, count));
    bool is_sorted = true; /* As the name table of a file is. */
    const struct pk_str *const strings = profile->names.strings.items;
    for (uint32_t name = 0; name < count; name++) {
        sorted[name] = name;
        is_sorted = is_sorted && (!name || pk_str_compare(strings[name - 1], strings[name]) < 0);
    }
    if (!is_sorted)
        PK_TRY(pk_sort_by_string(sorted, count, strings));
    free(profile->name_ranks);
    PK_TRY(pk_allocate(&profile->name_ranks, count));
    for (uint32_t rank = 0; rank < count; rank++)
        profile->name_ranks[sorted[rank]] = rank;
    return NULL;
}

static size_t family_of(const struct pk_sample_node *node) {
    return (2 * (size_t)(node->parent + 1U)) + node->is_inlined;
}

/* By site, then name. `scratch` has room for them all. */
static struct pk_error *sort_siblings(const struct pk_sample *profile, uint32_t *siblings,
                                      size_t count, struct pk_pair *scratch) {
    const struct pk_sample_node *const nodes = profile->nodes.items;
    for (size_t i = 0; i < count; i++)
        scratch[i] = (struct pk_pair){profile->name_ranks[nodes[siblings[i]].name], siblings[i]};
    PK_TRY(pk_sort_pairs(scratch, count));
    for (size_t i = 0; i < count; i++)
        scratch[i].key = nodes[scratch[i].value].site;
    PK_TRY(pk_sort_pairs(scratch, count));
    for (size_t i = 0; i < count; i++)
        siblings[i] = (uint32_t)scratch[i].value;
    return NULL;
}

static struct pk_error *link_children(struct pk_sample *profile) {
    const size_t count = profile->nodes.count, families = 2 * (count + 1);
    pk_free_pointer((void *)&profile->children);
    pk_free_pointer((void *)&profile->child_starts);
    PK_TRY(pk_allocate(&profile->children, count));
    PK_TRY(pk_allocate(&profile->child_starts, families + 1));
    uint32_t *const starts = profile->child_starts;
    for (size_t node = 0; node < count; node++)
        starts[family_of(&profile->nodes.items[node])]++;
    size_t largest = 0;
    for (size_t family = 0; family < families; family++)
        largest = pk_max(largest, starts[family]);
    for (size_t family = 1; family <= families; family++)
        starts[family] += starts[family - 1];
    for (size_t node = count; node-- > 0;)
        profile->children[--starts[family_of(&profile->nodes.items[node])]] = (uint32_t)node;

    PK_AUTO_FREE struct pk_pair *scratch = NULL;
    PK_TRY(pk_allocate(&scratch, largest));
    for (size_t family = 0; family < families; family++)
        if (starts[family + 1] - starts[family] > 1)
            PK_TRY(sort_siblings(profile, profile->children + starts[family],
                                 starts[family + 1] - starts[family], scratch));
    return NULL;
}

static struct pk_error *list_functions(struct pk_sample *profile, uint32_t caller) {
    const struct pk_sample_nodes called = pk_sample_children(profile, caller, PK_SAMPLE_CALLED);
    for (size_t i = 0; i < called.count; i++) {
        if (profile->nodes.items[called.items[i]].has_profile)
            PK_TRY(pk_vector_push(&profile->functions, called.items[i]));
        PK_TRY(list_functions(profile, called.items[i]));
    }
    return NULL;
}

struct pk_error *pk_sample_freeze(struct pk_sample *profile) {
    for (size_t kind = 0; kind < PK_SAMPLE_TABLES; kind++)
        PK_TRY(sum_repeats(profile, &profile->tables[kind]));
    PK_TRY(rank_names(profile));
    order_within_sites(&profile->tables[PK_SAMPLE_CALLS], by_falling_count, profile->name_ranks);
    order_within_sites(&profile->tables[PK_SAMPLE_VTABLES], by_name, profile->name_ranks);
    PK_TRY(link_children(profile));
    profile->functions.count = 0;
    return list_functions(profile, PK_NONE);
}
