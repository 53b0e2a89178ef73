/* Which files a recording's processes ran as code, and how many samples fell in each. */
#ifndef PK_EVENTS_CENSUS_H
#define PK_EVENTS_CENSUS_H

#include "base/interner.h"
#include "base/map.h"
#include "events/sample.h"

/* One build of a file. Both fields last as long as the census. */
struct pk_recorded_file {
    struct pk_str path;
    struct pk_bytes build_id; /* Empty if the recording does not give it. */
    uint64_t samples;
};

/* Each process has a chain of these, newest first. A child's goes on with its parent's. */
struct pk_placement {
    uint64_t start, end, time;
    uint32_t file; /* PK_NONE where an exec cleared the addresses. */
    uint32_t older;
};

/* Zeroed, it is empty. Changes must come in order of time. */
struct pk_census {
    PK_VECTOR(struct pk_recorded_file) files; /* In the order in which they were first mapped. */
    uint64_t samples;                         /* Those in no file too. */
    struct pk_interner keys;
    PK_VECTOR(struct pk_placement) placements;
    struct pk_map newest_by_pid;
};

PK_NODISCARD struct pk_error *pk_census_add_file(struct pk_census *census, struct pk_str path,
                                                 struct pk_bytes build_id, uint32_t *file);

PK_NODISCARD struct pk_error *pk_census_map(struct pk_census *census, uint64_t time, uint32_t pid,
                                            const struct pk_mmap_event *event);
PK_NODISCARD struct pk_error *pk_census_fork(struct pk_census *census, uint32_t pid,
                                             uint32_t parent);
PK_NODISCARD struct pk_error *pk_census_exec(struct pk_census *census, uint64_t time, uint32_t pid);

/* `pid` is null if the sample names no process. */
void pk_census_count(struct pk_census *census, uint64_t time, const uint32_t *pid,
                     const struct pk_event_sample *sample);

void pk_census_deinit(struct pk_census *census);

#endif
