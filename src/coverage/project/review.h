/* Reads a source file, to see that it is the one that was compiled, and which lines count. */
#ifndef PK_COVERAGE_PROJECT_REVIEW_H
#define PK_COVERAGE_PROJECT_REVIEW_H

#include "coverage/project/result.h"
#include "coverage/project/sources.h"

/*
 * Sets the file's state and scores, leaving out what markers exclude and what the diff does not
 * add. `unpaired_line` is as in markers.h. Fails if the text is not the one that the diff leads to.
 */
PK_NODISCARD struct pk_error *pk_project_review(const struct pk_project_job *job,
                                                const struct pk_project_source *source,
                                                struct pk_project_file *file,
                                                uint32_t *unpaired_line);

#endif
