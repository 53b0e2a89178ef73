/* The times when what a name holds must make way for a run's counts. */
#ifndef PK_RUNTIME_REPLACE_H
#define PK_RUNTIME_REPLACE_H

#include "runtime/hosted/shared_file.h"

/* Empties a file that an earlier run left. One that is in use, even before an exec, is this run's.
 */
void pk_rt_discard_earlier_run(const struct pk_rt_place *place);

/* Renames a damaged file to PATH.damaged, and says so. */
int pk_rt_set_aside(const struct pk_rt_file *file);

/*
 * A file with leases past its end was truncated under running programs, which would count into
 * whatever is added to it. This puts a copy in its place.
 */
int pk_rt_leave_to_its_users(const struct pk_rt_file *file);

#endif
