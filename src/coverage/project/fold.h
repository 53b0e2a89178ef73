/* Turns all that was seen of one source file into its lists. */
#ifndef PK_COVERAGE_PROJECT_FOLD_H
#define PK_COVERAGE_PROJECT_FOLD_H

#include "coverage/project/shapes.h"

/* Fills in the lines, functions and regions. It reorders the shapes, and may move their starts. */
PK_NODISCARD struct pk_error *pk_fold_code(struct pk_shape **shapes, size_t count,
                                           struct pk_project_file *file);

PK_NODISCARD struct pk_error *pk_fold_branches(struct pk_shape *const *shapes, size_t count,
                                               struct pk_project_file *file);

/* Test vectors from different instantiations and binaries can make a pair. It reorders them. */
PK_NODISCARD struct pk_error *pk_fold_decisions(const struct pk_decision_sighting **sightings,
                                                size_t count, struct pk_project_file *file);

#endif
