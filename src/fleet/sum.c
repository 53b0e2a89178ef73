#include "fleet/sum.h"

#include <math.h>

#include "profile/input.h"

enum {
    WEIGHT_AT_START = 1 << 16, /* Of an era. So weights are right to five digits. */
    MOST_ERAS = 40,            /* Nothing is left of an older one, so it need not be kept. */
};

static uint64_t era_of(const struct pk_fleet_sum *sum, uint64_t time) {
    return sum->half_life ? time / sum->half_life : 0;
}

static uint64_t weight_in_era(const struct pk_fleet_sum *sum, uint64_t time) {
    const double passed = sum->half_life ? pk_share(time % sum->half_life, sum->half_life) : 0;
    return (uint64_t)llround(exp2(passed) * (double)WEIGHT_AT_START);
}

static bool is_forgotten(const struct pk_fleet_sum *sum, uint64_t era) {
    return era_of(sum, sum->newest) - era >= MOST_ERAS;
}

static void forget_old_eras(struct pk_fleet_sum *sum) {
    size_t kept = 0;
    for (size_t i = 0; i < sum->eras.count; i++) {
        if (is_forgotten(sum, sum->eras.items[i].number))
            pk_trace_table_deinit(&sum->eras.items[i].table);
        else
            sum->eras.items[kept++] = sum->eras.items[i];
    }
    sum->eras.count = kept;
}

static struct pk_error *keep(struct pk_fleet_sum *sum, struct pk_str *text) {
    uint32_t number;
    PK_TRY(pk_intern(&sum->text, *text, &number));
    *text = sum->text.strings.items[number];
    return NULL;
}

struct pk_error *pk_fleet_sum_note(struct pk_fleet_sum *sum, struct pk_ledger_entry entry) {
    struct pk_str *const texts[] = {&entry.recording, &entry.host, &entry.build, &entry.program,
                                    &entry.problem};
    for (size_t i = 0; i < PK_COUNT_OF(texts); i++)
        PK_TRY(keep(sum, texts[i]));
    if (entry.state == PK_ENTRY_COUNTED && entry.time > sum->newest) {
        sum->newest = entry.time;
        forget_old_eras(sum);
    }
    return pk_vector_push(&sum->ledger, entry);
}

static struct pk_error *add_traces(struct pk_fleet_sum *sum, struct pk_str build, uint64_t era,
                                   const struct pk_branch_trace *traces, size_t count,
                                   uint64_t weight) {
    if (is_forgotten(sum, era))
        return NULL;
    PK_TRY(keep(sum, &build));
    size_t row = 0;
    while (row < sum->eras.count &&
           (sum->eras.items[row].build.data != build.data || sum->eras.items[row].number != era))
        row++;
    if (row == sum->eras.count)
        PK_TRY(pk_vector_push(&sum->eras, (struct pk_era){build, era}));
    return pk_trace_table_add_all(&sum->eras.items[row].table, traces, count, weight);
}

struct pk_error *pk_fleet_sum_count(struct pk_fleet_sum *sum, struct pk_ledger_entry entry,
                                    const struct pk_event_counts *counts, uint64_t weight) {
    PK_TRY(pk_fleet_sum_note(sum, entry));
    return add_traces(sum, entry.build, era_of(sum, entry.time), counts->traces.items,
                      counts->traces.count,
                      pk_saturating_multiply(weight, weight_in_era(sum, entry.time)));
}

struct pk_error *pk_fleet_sum_add_era(struct pk_fleet_sum *sum, struct pk_str build, uint64_t era,
                                      const struct pk_branch_trace *traces, size_t count) {
    return add_traces(sum, build, era, traces, count, 1);
}

struct pk_error *pk_fleet_sum_add(struct pk_fleet_sum *sum, const struct pk_fleet_sum *other) {
    for (size_t i = 0; i < other->ledger.count; i++)
        PK_TRY(pk_fleet_sum_note(sum, other->ledger.items[i]));
    for (size_t i = 0; i < other->eras.count; i++) {
        const struct pk_era *const era = &other->eras.items[i];
        PK_TRY(pk_fleet_sum_add_era(sum, era->build, era->number, era->table.traces.items,
                                    era->table.traces.count));
    }
    return NULL;
}

static int compare_recordings(const struct pk_ledger_entry *a, const struct pk_ledger_entry *b) {
    int order = pk_str_compare(a->recording, b->recording);
    if (!order)
        order = pk_str_compare(a->host, b->host);
    return order ? order : pk_compare(a->time, b->time);
}

bool pk_is_same_recording(const struct pk_ledger_entry *a, const struct pk_ledger_entry *b) {
    return compare_recordings(a, b) == 0;
}

static int compare_entries(const void *left, const void *right) {
    const struct pk_ledger_entry *const a = left, *const b = right;
    const int order = compare_recordings(a, b);
    return order ? order : pk_str_compare(a->build, b->build);
}

static int compare_eras(const void *left, const void *right) {
    const struct pk_era *const a = left, *const b = right;
    const int order = pk_str_compare(a->build, b->build);
    return order ? order : pk_compare(a->number, b->number);
}

/* zstd keeps the file that it compresses, so a folder may well hold both. */
static struct pk_error *refuse_packed_copy(const struct pk_fleet_sum *sum,
                                           struct pk_ledger_entry entry) {
    const char *const path = entry.recording.data;
    if (entry.state != PK_ENTRY_COUNTED ||
        !(pk_has_extension(path, "zst") || pk_has_extension(path, "gz")))
        return NULL;
    entry.recording.size = (size_t)(strrchr(path, '.') - path);
    if (!bsearch(&entry, sum->ledger.items, sum->ledger.count, sizeof entry, compare_entries))
        return NULL;
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), "remove one of them",
                        "it is a copy of %.*s, and would be counted twice",
                        PK_STR_ARG(entry.recording));
}

struct pk_error *pk_fleet_sum_settle(struct pk_fleet_sum *sum) {
    struct pk_ledger_entry *const entries = sum->ledger.items;
    if (sum->ledger.count)
        qsort(entries, sum->ledger.count, sizeof *entries, compare_entries);
    if (sum->eras.count)
        qsort(sum->eras.items, sum->eras.count, sizeof *sum->eras.items, compare_eras);
    for (size_t i = 1; i < sum->ledger.count; i++)
        if (entries[i].state == PK_ENTRY_COUNTED && !compare_entries(&entries[i - 1], &entries[i]))
            return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(entries[i].recording.data),
                                "give each recording to one partial sum",
                                "it would be counted twice");
    for (size_t i = 0; i < sum->ledger.count; i++)
        PK_TRY(refuse_packed_copy(sum, entries[i]));
    return NULL;
}

double pk_fleet_sum_fading(const struct pk_fleet_sum *sum, uint64_t time) {
    return time < sum->newest ? exp2(-pk_share(sum->newest - time, sum->half_life)) : 1;
}

static uint64_t divide_to_nearest(uint64_t value, uint64_t divisor) {
    return (value / divisor) + (2 * (value % divisor) >= divisor);
}

struct pk_error *pk_fleet_sum_faded(const struct pk_fleet_sum *sum, struct pk_str build,
                                    struct pk_event_counts *counts) {
    for (size_t i = 0; i < sum->eras.count; i++) {
        const struct pk_era *const era = &sum->eras.items[i];
        const uint64_t halvings = era_of(sum, sum->newest) - era->number;
        for (size_t j = 0; pk_str_equal(era->build, build) && j < era->table.traces.count; j++) {
            struct pk_branch_trace trace = era->table.traces.items[j];
            trace.count >>= halvings;
            trace.mispredicted >>= halvings;
            PK_TRY(pk_vector_push(&counts->traces, trace));
        }
    }
    PK_TRY(pk_event_counts_sort(counts));
    const uint64_t whole = weight_in_era(sum, sum->newest);
    size_t kept = 0;
    for (size_t i = 0; i < counts->traces.count; i++) {
        struct pk_branch_trace trace = counts->traces.items[i];
        trace.count = divide_to_nearest(trace.count, whole);
        trace.mispredicted = divide_to_nearest(trace.mispredicted, whole);
        if (trace.count)
            counts->traces.items[kept++] = trace;
    }
    counts->traces.count = kept;
    return NULL;
}

void pk_fleet_sum_deinit(struct pk_fleet_sum *sum) {
    for (size_t i = 0; i < sum->eras.count; i++)
        pk_trace_table_deinit(&sum->eras.items[i].table);
    pk_vector_deinit(&sum->eras);
    pk_vector_deinit(&sum->ledger);
    pk_interner_deinit(&sum->text);
}
