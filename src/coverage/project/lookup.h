#ifndef PK_COVERAGE_PROJECT_LOOKUP_H
#define PK_COVERAGE_PROJECT_LOOKUP_H

#include "coverage/model/counts.h"

/*
 * As pk_cov_find_counts(), but the placeholder of an unused function is always absent. Its hash of
 * zero does not tell it apart, since a function without branches has that too.
 */
PK_NODISCARD struct pk_error *pk_project_look_up(const struct pk_cov_count_table *table,
                                                 const struct pk_cov_mapping *mapping,
                                                 const struct pk_cov_record *record,
                                                 enum pk_cov_fit *fit,
                                                 const struct pk_instr_record **found);

#endif
