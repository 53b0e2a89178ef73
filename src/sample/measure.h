/* Figures about a frozen sample profile and its functions. */
#ifndef PK_SAMPLE_MEASURE_H
#define PK_SAMPLE_MEASURE_H

#include "base/optional.h"
#include "sample/profile.h"

/*
 * Fills and finishes a zeroed summary, with LLVM's cutoffs. Contexts spread a function's counts
 * thin, so unless `keep_contexts` is set they are first added up by function, as compilers expect.
 */
PK_NODISCARD struct pk_error *pk_sample_summarize(const struct pk_sample *profile,
                                                  bool keep_contexts, struct pk_summary *summary);

/* Gives `stated_summary` a computed value if the file had none. */
PK_NODISCARD struct pk_error *pk_sample_ensure_summary(struct pk_sample *profile,
                                                       bool keep_contexts);

/* A count that is either given, or found at a cutoff of the summary. */
struct pk_sample_threshold {
    uint64_t cutoff;
    struct pk_optional_number count;
};

/* The profile gets a summary if it needs one. */
PK_NODISCARD struct pk_error *pk_sample_find_threshold(struct pk_sample *profile,
                                                       bool keep_contexts,
                                                       struct pk_sample_threshold threshold,
                                                       uint64_t *count);

/* How often the function was entered: a context's head count, or else the count at its start. */
uint64_t pk_sample_entry_count(const struct pk_sample *profile, uint32_t node);

struct pk_sample_line_stats {
    uint64_t sum;
    uint64_t max;
    uint64_t hot_lines; /* Those at or above the threshold. */
};

/* Over the lines of a node and of all that is inlined into it. */
struct pk_sample_line_stats pk_sample_line_stats(const struct pk_sample *profile, uint32_t node,
                                                 uint64_t hot_threshold);

#endif
