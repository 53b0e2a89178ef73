/* Finds the source files that a diff adds to, and wants no others. */
#ifndef PK_COVERAGE_PROJECT_CHANGES_H
#define PK_COVERAGE_PROJECT_CHANGES_H

#include "coverage/project/result.h"
#include "coverage/project/sources.h"

/*
 * Sets each source's `change`, and the project's `unbuilt`. Fails if the diff's paths and those of
 * the binaries cannot meet, since a gate would then pass with nothing measured.
 */
PK_NODISCARD struct pk_error *pk_project_find_changes(const struct pk_project_job *job,
                                                      struct pk_project_sources *sources,
                                                      struct pk_project *project);

#endif
