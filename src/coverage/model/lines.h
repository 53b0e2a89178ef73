/*
 * The count of each line, from segments. Lines on which nothing changes come as one run.
 *
 *     for (struct pk_cov_lines run = pk_cov_lines_of(&segments); pk_cov_lines_next(&run);)
 *         if (run.is_mapped)
 *             note(run.first, run.last, run.count);
 */
#ifndef PK_COVERAGE_MODEL_LINES_H
#define PK_COVERAGE_MODEL_LINES_H

#include "coverage/model/segments.h"

struct pk_cov_lines {
    uint32_t first, last;
    bool is_mapped;           /* It has code. */
    bool has_several_regions; /* More than one starts on it. */
    uint64_t
        count; /* The largest of the regions that start on it, and the one that runs into it. */
    const struct pk_cov_segment *wrapped;  /* The last one of an earlier line. May be null. */
    const struct pk_cov_segment *segments; /* Those that start here. Then the run is one line. */
    size_t segment_count;
    size_t segments_left; /* After those. */
};

/* The runs go from the line of the first segment to that of the last, without holes. */
static inline struct pk_cov_lines pk_cov_lines_of(const struct pk_cov_segments *segments) {
    return (struct pk_cov_lines){.last = segments->count ? pk_cov_line(segments->items[0].start) - 1
                                                         : 0,
                                 .segments = segments->items,
                                 .segments_left = segments->count};
}

bool pk_cov_lines_next(struct pk_cov_lines *run);

#endif
