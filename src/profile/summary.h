/*
 * The summary that compilers take their hot and cold thresholds from. For each cutoff it gives the
 * smallest count such that the counts at or above it make up that share of the total.
 */
#ifndef PK_PROFILE_SUMMARY_H
#define PK_PROFILE_SUMMARY_H

#include "base/json.h"
#include "base/map.h"
#include "base/writer.h"

/* Cutoffs are in millionths. */
enum { PK_CUTOFF_SCALE = 1000000, PK_HOT_CUTOFF = 990000, PK_COLD_CUTOFF = 999999 };

struct pk_summary_entry {
    uint64_t cutoff;
    uint64_t min_count;
    uint64_t count_of_counts;
};

/* Zero it, add the counts, then finish it. The caller keeps the three function fields. */
struct pk_summary {
    uint64_t functions;
    uint64_t max_function_count;
    uint64_t max_internal_count;
    uint64_t counts;
    uint64_t max_count;
    uint64_t total; /* It saturates: a total that wrapped would make nearly all code cold. */
    bool wraps;     /* Lets the total wrap after all, to write the same bytes as LLVM. */
    PK_VECTOR(struct pk_summary_entry) entries;

    uint64_t small_frequencies[1024]; /* Most counts are small, and need no hashing. */
    struct pk_map large_frequencies;
};

PK_NODISCARD static inline struct pk_error *pk_summary_add(struct pk_summary *summary,
                                                           uint64_t count) {
    summary->counts++;
    if (__builtin_add_overflow(summary->total, count, &summary->total) && !summary->wraps)
        summary->total = UINT64_MAX;
    if (count > summary->max_count)
        summary->max_count = count;
    if (count >= PK_COUNT_OF(summary->small_frequencies))
        return pk_map_add(&summary->large_frequencies, count, 1);
    summary->small_frequencies[count]++;
    return NULL;
}

/* Adds all the counts of `part`, which is not finished. */
PK_NODISCARD struct pk_error *pk_summary_take_in(struct pk_summary *summary,
                                                 const struct pk_summary *part);

/* Fills `entries`, by rising cutoff. With no cutoffs given, LLVM's sixteen are used. */
PK_NODISCARD struct pk_error *pk_summary_finish(struct pk_summary *summary, const uint64_t *cutoffs,
                                                size_t cutoff_count);

/* The smallest count of the first entry at or past `cutoff`; zero if there is none. */
uint64_t pk_summary_threshold(const struct pk_summary *summary, uint64_t cutoff);

/* The totals and the table of cutoffs, in the words of `llvm-profdata show`. */
void pk_summary_print_totals(const struct pk_summary *summary, struct pk_writer *out);
void pk_summary_print_entries(const struct pk_summary *summary, struct pk_writer *out);

void pk_summary_deinit(struct pk_summary *summary);

/* The member "cutoffs" of the open object. */
void pk_summary_write_cutoffs_json(const struct pk_summary *summary, struct pk_json *json);

#endif
