#include "profile/summary.h"

#include <inttypes.h>

#include "base/number.h"

static const uint64_t default_cutoffs[] = {10000,  100000, 200000, 300000, 400000, 500000,
                                           600000, 700000, 800000, 900000, 950000, 990000,
                                           999000, 999900, 999990, 999999};

struct pk_error *pk_summary_take_in(struct pk_summary *summary, const struct pk_summary *part) {
    summary->functions += part->functions;
    summary->counts += part->counts;
    summary->max_function_count = pk_max(summary->max_function_count, part->max_function_count);
    summary->max_internal_count = pk_max(summary->max_internal_count, part->max_internal_count);
    summary->max_count = pk_max(summary->max_count, part->max_count);
    summary->total = summary->wraps ? summary->total + part->total
                                    : pk_saturating_add(summary->total, part->total);
    for (size_t count = 0; count < PK_COUNT_OF(summary->small_frequencies); count++)
        summary->small_frequencies[count] += part->small_frequencies[count];
    for (size_t i = 0; i < part->large_frequencies.pairs.count; i++) {
        const struct pk_pair frequency = part->large_frequencies.pairs.items[i];
        PK_TRY(pk_map_add(&summary->large_frequencies, frequency.key, frequency.value));
    }
    return NULL;
}

static int by_cutoff(const void *left, const void *right) {
    const struct pk_summary_entry *const a = left, *const b = right;
    return (a->cutoff > b->cutoff) - (a->cutoff < b->cutoff);
}

/* total * cutoff / scale, without overflow. */
static uint64_t share_of(uint64_t total, uint64_t cutoff) {
    return (total / PK_CUTOFF_SCALE * cutoff) +
           (total % PK_CUTOFF_SCALE * cutoff / PK_CUTOFF_SCALE);
}

struct pk_error *pk_summary_finish(struct pk_summary *summary, const uint64_t *cutoffs,
                                   size_t cutoff_count) {
    if (!cutoff_count) {
        cutoffs = default_cutoffs;
        cutoff_count = PK_COUNT_OF(default_cutoffs);
    }
    summary->entries.count = 0;
    for (size_t i = 0; i < cutoff_count; i++)
        PK_TRY(pk_vector_push(&summary->entries, (struct pk_summary_entry){.cutoff = cutoffs[i]}));
    qsort(summary->entries.items, cutoff_count, sizeof *summary->entries.items, by_cutoff);

    PK_AUTO_VECTOR(struct pk_pair) frequencies = {0};
    for (size_t count = 0; count < PK_COUNT_OF(summary->small_frequencies); count++)
        if (summary->small_frequencies[count])
            PK_TRY(pk_vector_push(&frequencies,
                                  (struct pk_pair){count, summary->small_frequencies[count]}));
    PK_TRY(pk_vector_append(&frequencies, summary->large_frequencies.pairs.items,
                            summary->large_frequencies.pairs.count));
    PK_TRY(pk_sort_pairs(frequencies.items, frequencies.count));

    uint64_t sum = 0, min_count = 0, seen = 0;
    for (size_t i = 0; i < cutoff_count; i++) {
        struct pk_summary_entry *const entry = &summary->entries.items[i];
        while (sum < share_of(summary->total, entry->cutoff) && frequencies.count) {
            const struct pk_pair hottest = frequencies.items[--frequencies.count];
            min_count = hottest.key;
            sum = summary->wraps
                      ? sum + hottest.key * hottest.value
                      : pk_saturating_add(sum, pk_saturating_multiply(hottest.key, hottest.value));
            seen += hottest.value;
        }
        entry->min_count = min_count;
        entry->count_of_counts = seen;
    }
    return NULL;
}

uint64_t pk_summary_threshold(const struct pk_summary *summary, uint64_t cutoff) {
    for (size_t i = 0; i < summary->entries.count; i++)
        if (summary->entries.items[i].cutoff >= cutoff)
            return summary->entries.items[i].min_count;
    return 0;
}

void pk_summary_print_totals(const struct pk_summary *summary, struct pk_writer *out) {
    pk_write_format(out, "Total functions: %" PRIu64 "\n", summary->functions);
    pk_write_format(out, "Maximum function count: %" PRIu64 "\n", summary->max_function_count);
    pk_write_format(out, "Maximum internal block count: %" PRIu64 "\n",
                    summary->max_internal_count);
    pk_write_format(out, "Total number of blocks: %" PRIu64 "\n", summary->counts);
    pk_write_format(out, "Total count: %" PRIu64 "\n", summary->total);
}

void pk_summary_print_entries(const struct pk_summary *summary, struct pk_writer *out) {
    pk_write_text(out, "Detailed summary:\n");
    for (size_t i = 0; i < summary->entries.count; i++) {
        const struct pk_summary_entry entry = summary->entries.items[i];
        /* Single precision, because the last digit shows it. */
        const float blocks_percent =
            summary->counts ? 100.0F * (float)entry.count_of_counts / (float)summary->counts : 0;
        const float counts_percent = (float)entry.cutoff / (float)PK_CUTOFF_SCALE * 100;
        pk_write_format(out,
                        "%" PRIu64 " blocks (%.2f%%) with count >= %" PRIu64
                        " account for %0.6g%% of the total counts.\n",
                        entry.count_of_counts, (double)blocks_percent, entry.min_count,
                        (double)counts_percent);
    }
}

void pk_summary_deinit(struct pk_summary *summary) {
    pk_vector_deinit(&summary->entries);
    pk_map_deinit(&summary->large_frequencies);
}

void pk_summary_write_cutoffs_json(const struct pk_summary *summary, struct pk_json *json) {
    pk_json_begin_array(json, "cutoffs");
    for (size_t i = 0; i < summary->entries.count; i++) {
        pk_json_begin_object(json, NULL);
        pk_json_number(json, "cutoff", summary->entries.items[i].cutoff);
        pk_json_number(json, "min_count", summary->entries.items[i].min_count);
        pk_json_number(json, "blocks", summary->entries.items[i].count_of_counts);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
}
