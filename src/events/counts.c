#include "events/counts.h"

#include "base/number.h"

/*
 * Skylake keeps 32 branches, and may give the newest twice. perf2bolt leaves out the newest two of
 * any such sample of a rewritten binary, so profiles that are to equal its own must too.
 */
enum { SKYLAKE_BRANCHES = 32, SKYLAKE_DOUBTFUL = 2 };

struct tally {
    struct pk_trace_table table;
    struct pk_map addresses;
    uint64_t without_branches;
    bool mistrusts_skylake;
    char apart[64]; /* Keeps the next thread's tally off these cache lines. */
};

static inline struct pk_branch_trace *find_trace(const struct pk_trace_table *table, uint64_t from,
                                                 uint64_t to, uint64_t end) {
    for (struct pk_lookup at = pk_index_lookup(&table->index, pk_trace_hash(from, to, end));
         pk_lookup_next(&at);) {
        struct pk_branch_trace *const row = &table->traces.items[at.row];
        if (PK_LIKELY(row->from == from && row->to == to && row->end == end))
            return row;
    }
    return NULL;
}

static inline void add_counts(struct pk_branch_trace *row, uint64_t count, uint64_t mispredicted) {
    row->count = pk_saturating_add(row->count, count);
    row->mispredicted = pk_saturating_add(row->mispredicted, mispredicted);
}

struct pk_error *pk_trace_table_add(struct pk_trace_table *table, struct pk_branch_trace trace) {
    struct pk_branch_trace *const row = find_trace(table, trace.from, trace.to, trace.end);
    if (row) {
        add_counts(row, trace.count, trace.mispredicted);
        return NULL;
    }
    PK_TRY(pk_vector_push(&table->traces, trace));
    return pk_index_insert(&table->index, pk_trace_hash(trace.from, trace.to, trace.end),
                           table->traces.count - 1);
}

struct pk_error *pk_trace_table_add_all(struct pk_trace_table *table,
                                        const struct pk_branch_trace *traces, size_t count,
                                        uint64_t weight) {
    enum { LOOKAHEAD = 16 };
    for (size_t i = 0; i < count; i++) {
        const struct pk_branch_trace *const trace = &traces[i];
        const struct pk_branch_trace *const later = &traces[pk_min(i + LOOKAHEAD, count - 1)];
        pk_index_prefetch(&table->index, pk_trace_hash(later->from, later->to, later->end));
        const uint64_t taken = pk_saturating_multiply(trace->count, weight);
        const uint64_t mispredicted = pk_saturating_multiply(trace->mispredicted, weight);
        struct pk_branch_trace *const row = find_trace(table, trace->from, trace->to, trace->end);
        if (row)
            add_counts(row, taken, mispredicted);
        else
            PK_TRY(pk_trace_table_add(
                table,
                (struct pk_branch_trace){trace->from, trace->to, trace->end, taken, mispredicted}));
    }
    return NULL;
}

void pk_trace_table_deinit(struct pk_trace_table *table) {
    pk_vector_deinit(&table->traces);
    pk_index_deinit(&table->index);
}

static struct pk_error *add_sample(void *context, unsigned worker,
                                   const struct pk_event_sample *sample) {
    struct tally *const tally = (struct tally *)context + worker;
    uint64_t end = PK_NO_END;
    const bool is_doubtful = tally->mistrusts_skylake && sample->branch_count == SKYLAKE_BRANCHES;
    for (size_t i = is_doubtful ? SKYLAKE_DOUBTFUL : 0; i < sample->branch_count; i++) {
        const struct pk_taken_branch branch = sample->branches[i];
        const uint64_t mispredicted = sample->weight * branch.was_mispredicted;
        struct pk_branch_trace *const row = find_trace(&tally->table, branch.from, branch.to, end);
        if (PK_LIKELY(row))
            add_counts(row, sample->weight, mispredicted);
        else if (branch.from != PK_OUTSIDE || branch.to != PK_OUTSIDE)
            PK_TRY(pk_trace_table_add(&tally->table,
                                      (struct pk_branch_trace){branch.from, branch.to, end,
                                                               sample->weight, mispredicted}));
        end = branch.from;
    }
    if (!sample->branch_count)
        tally->without_branches = pk_saturating_add(tally->without_branches, sample->weight);
    return sample->ip == PK_OUTSIDE ? NULL
                                    : pk_map_add(&tally->addresses, sample->ip, sample->weight);
}

static struct pk_error *add_tally(struct tally *sum, const struct tally *other) {
    for (size_t i = 0; i < other->table.traces.count; i++)
        PK_TRY(pk_trace_table_add(&sum->table, other->table.traces.items[i]));
    for (size_t i = 0; i < other->addresses.pairs.count; i++)
        PK_TRY(pk_map_add(&sum->addresses, other->addresses.pairs.items[i].key,
                          other->addresses.pairs.items[i].value));
    sum->without_branches = pk_saturating_add(sum->without_branches, other->without_branches);
    return NULL;
}

static int compare_traces(const void *left, const void *right) {
    const struct pk_branch_trace *const a = left, *const b = right;
    if (a->from != b->from)
        return pk_compare(a->from, b->from);
    return a->to != b->to ? pk_compare(a->to, b->to) : pk_compare(a->end, b->end);
}

struct pk_error *pk_event_counts_sort(struct pk_event_counts *counts) {
    struct pk_branch_trace *const traces = counts->traces.items;
    if (counts->traces.count)
        qsort(traces, counts->traces.count, sizeof *traces, compare_traces);
    size_t kept = 0;
    for (size_t i = 0; i < counts->traces.count; i++) {
        if (kept && !compare_traces(&traces[kept - 1], &traces[i]))
            add_counts(&traces[kept - 1], traces[i].count, traces[i].mispredicted);
        else
            traces[kept++] = traces[i];
    }
    counts->traces.count = kept;

    struct pk_pair *const addresses = counts->addresses.items;
    PK_TRY(pk_sort_pairs(addresses, counts->addresses.count));
    kept = 0;
    for (size_t i = 0; i < counts->addresses.count; i++) {
        if (kept && addresses[kept - 1].key == addresses[i].key)
            addresses[kept - 1].value =
                pk_saturating_add(addresses[kept - 1].value, addresses[i].value);
        else
            addresses[kept++] = addresses[i];
    }
    counts->addresses.count = kept;
    return NULL;
}

struct pk_error *pk_event_counts_add(struct pk_event_counts *sum, struct pk_event_counts *part) {
    part->without_branches = pk_saturating_add(sum->without_branches, part->without_branches);
    if (!sum->traces.count && !sum->addresses.count) {
        pk_event_counts_deinit(sum);
        *sum = *part;
        *part = (struct pk_event_counts){0};
        return NULL;
    }
    sum->without_branches = part->without_branches;
    PK_TRY(pk_vector_append(&sum->traces, part->traces.items, part->traces.count));
    PK_TRY(pk_vector_append(&sum->addresses, part->addresses.items, part->addresses.count));
    return pk_event_counts_sort(sum);
}

static struct pk_error *sum_up(struct tally *tallies, unsigned count,
                               struct pk_event_counts *counts) {
    for (unsigned i = 1; i < count; i++)
        PK_TRY(add_tally(tallies, &tallies[i]));
    PK_TRY(pk_vector_append(&counts->traces, tallies->table.traces.items,
                            tallies->table.traces.count));
    PK_TRY(pk_vector_append(&counts->addresses, tallies->addresses.pairs.items,
                            tallies->addresses.pairs.count));
    counts->without_branches = tallies->without_branches;
    return NULL;
}

struct pk_error *pk_count_events_unsorted(struct pk_recording *recording,
                                          const struct pk_event_request *request,
                                          struct pk_event_counts *counts) {
    const unsigned count = pk_recording_workers(request);
    PK_AUTO_FREE struct tally *tallies = NULL;
    PK_TRY(pk_allocate(&tallies, count));
    for (unsigned i = 0; i < count; i++)
        tallies[i].mistrusts_skylake = request->mistrusts_skylake;
    struct pk_error *error = pk_recording_read(recording, request, add_sample, tallies);
    if (!error)
        error = sum_up(tallies, count, counts);
    for (unsigned i = 0; i < count; i++) {
        pk_trace_table_deinit(&tallies[i].table);
        pk_map_deinit(&tallies[i].addresses);
    }
    return error;
}

struct pk_error *pk_count_events(struct pk_recording *recording,
                                 const struct pk_event_request *request,
                                 struct pk_event_counts *counts) {
    PK_TRY(pk_count_events_unsorted(recording, request, counts));
    return pk_event_counts_sort(counts);
}

void pk_event_counts_deinit(struct pk_event_counts *counts) {
    pk_vector_deinit(&counts->traces);
    pk_vector_deinit(&counts->addresses);
}
