/*
 * How alike two sample profiles are, by llvm-profdata's measures.
 *
 * Overlap compares counts as they are: the sum of each line's smaller count over the sum of its
 * larger. Similarity compares shapes: how a function's samples are spread over its lines, lowered
 * by the difference in its share of the profile, and averaged over functions by that share.
 */
#ifndef PK_SAMPLE_OVERLAP_OVERLAP_H
#define PK_SAMPLE_OVERLAP_OVERLAP_H

#include "profile/kind.h"
#include "sample/profile.h"

enum pk_overlap_side { PK_OVERLAP_BASE, PK_OVERLAP_TEST, PK_OVERLAP_SIDES };

struct pk_sample_agreement {
    double similarity; /* From 0 to 1. */
    uint64_t samples[PK_OVERLAP_SIDES];
    uint64_t unique_samples[PK_OVERLAP_SIDES]; /* On lines that the other side lacks. */
    uint64_t common_samples;
    uint64_t union_samples;
};

/* Things that both sides have, and that only one has. */
struct pk_sample_tally {
    uint64_t common;
    uint64_t unique[PK_OVERLAP_SIDES];
};

struct pk_sample_function_overlap {
    uint32_t nodes[PK_OVERLAP_SIDES]; /* The base's may be PK_NONE. */
    uint64_t max_test_count;
    struct pk_sample_agreement agreement;
};

struct pk_sample_overlap {
    struct pk_sample_agreement program;
    struct pk_sample_tally functions, hot_functions, hot_lines;
    PK_VECTOR(struct pk_sample_function_overlap) details; /* For each function of the test. */
};

/* Fills a zeroed `overlap`. Both profiles are frozen. A line is hot from its side's threshold. */
PK_NODISCARD struct pk_error *pk_sample_overlap(const struct pk_sample *const *profiles,
                                                const uint64_t *hot_thresholds,
                                                struct pk_sample_overlap *overlap);

void pk_sample_overlap_deinit(struct pk_sample_overlap *overlap);

PK_NODISCARD pk_inspect_fn pk_sample_print_overlap;
PK_NODISCARD pk_measure_fn pk_sample_measure_overlap;

#endif
