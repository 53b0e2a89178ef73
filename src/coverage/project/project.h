/* `profkit cov`: from binaries and profiles, or folders of them, to a project's coverage. */
#ifndef PK_COVERAGE_PROJECT_PROJECT_H
#define PK_COVERAGE_PROJECT_PROJECT_H

#include "coverage/project/job.h"
#include "coverage/project/result.h"

/* `project` must be zeroed. It refers to nothing of the job's, and holds no file open. */
PK_NODISCARD struct pk_error *pk_project_measure(const struct pk_project_job *job,
                                                 struct pk_project *project);

#endif
