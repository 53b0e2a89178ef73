/*
 * lcov's markers in source text. Each is PK_MARKER_PREFIX and then LINE for its own line, or START
 * and STOP for the lines from the one up to the other. With BR_ between, only branches and
 * decisions are left out.
 */
#ifndef PK_COVERAGE_PROJECT_MARKERS_H
#define PK_COVERAGE_PROJECT_MARKERS_H

#include "coverage/project/result.h"

#define PK_MARKER_PREFIX "LCOV_EXCL_"

struct pk_markers {
    struct pk_line_ranges code, branches;
    /* The first line whose START or STOP lacks the other, or zero. Such a marker has no effect. */
    uint32_t unpaired_line;
};

/* `markers` must be zeroed. */
PK_NODISCARD struct pk_error *pk_markers_read(struct pk_markers *markers, struct pk_str source);

void pk_markers_deinit(struct pk_markers *markers);

#endif
