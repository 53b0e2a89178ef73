#ifndef PK_COVERAGE_PROJECT_NAMING_H
#define PK_COVERAGE_PROJECT_NAMING_H

#include "coverage/mapping/names.h"
#include "coverage/project/inputs.h"
#include "coverage/project/result.h"

/* As pk_cov_find_names(), and from the DWARF of a binary that was built to correlate with that. */
PK_NODISCARD struct pk_error *pk_project_find_names(const struct pk_cov_mapping *mapping,
                                                    struct pk_hashed_name *wanted, size_t count,
                                                    struct pk_arena *arena);

/* Fills in the name of each of the project's functions. */
PK_NODISCARD struct pk_error *pk_project_name_functions(const struct pk_project_job *job,
                                                        const struct pk_project_inputs *inputs,
                                                        struct pk_project *project);

#endif
