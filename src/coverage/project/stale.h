/*
 * A build folder keeps binaries that were made from earlier sources. Their line numbers must not be
 * mixed with today's. Times alone prove little, as a checkout makes every file new, so a binary is
 * stale only beside one that is not.
 */
#ifndef PK_COVERAGE_PROJECT_STALE_H
#define PK_COVERAGE_PROJECT_STALE_H

#include "coverage/project/runs.h"
#include "coverage/project/sources.h"

/* Whether the file was saved after this binary was built, and before another that has it. */
static inline bool pk_is_superseded(const struct pk_project_binary *binary,
                                    const struct pk_project_source *source) {
    return !source->is_missing && binary->time < source->time &&
           source->time <= source->newest_binary_time;
}

/*
 * Sets `is_leftover` for each binary that nobody named, that never ran, and whose sources have
 * changed or gone, unless the diff needs it. Warns of these, and of the binaries that have a
 * superseded file.
 */
void pk_project_find_stale(const struct pk_project_job *job, const struct pk_project_inputs *inputs,
                           const struct pk_project_runs *runs,
                           const struct pk_project_sources *sources, bool *is_leftover);

#endif
