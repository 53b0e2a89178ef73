/*
 * Flattens nested regions of one source file into segments: the positions where the count changes.
 * The regions may be those of one function or of many, in any order.
 */
#ifndef PK_COVERAGE_MODEL_SEGMENTS_H
#define PK_COVERAGE_MODEL_SEGMENTS_H

#include "coverage/model/function.h"

/* It lasts until the next one starts. */
struct pk_cov_segment {
    uint64_t start;
    uint64_t count;
    bool has_count; /* False outside all regions, and in skipped ones. */
    bool is_entry;  /* A region that is no gap starts here. */
    bool is_gap;
};

/* A zeroed one is empty. Building reuses its memory. */
struct pk_cov_segments {
    struct pk_cov_segment *items;
    size_t count, capacity;
    /* For building. */
    PK_VECTOR(struct pk_cov_region) regions;
    PK_VECTOR(uint32_t) numbers;
};

/* Replaces the segments. The counts of regions that have the same extent and kind are added. */
PK_NODISCARD struct pk_error *pk_cov_build_segments(struct pk_cov_segments *segments,
                                                    const struct pk_cov_region *regions,
                                                    size_t count);

PK_NODISCARD static inline struct pk_error *
pk_cov_build_part_segments(struct pk_cov_segments *segments, const struct pk_cov_function *function,
                           uint32_t part) {
    const struct pk_cov_part *const chosen = &function->parts.items[part];
    return pk_cov_build_segments(segments, function->regions.items + chosen->first_region,
                                 chosen->region_count);
}

void pk_cov_segments_deinit(struct pk_cov_segments *segments);

#endif
