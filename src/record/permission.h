/* Whether this system lets us record, and what to change if it does not. */
#ifndef PK_RECORD_PERMISSION_H
#define PK_RECORD_PERMISSION_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Checks without disturbing the process. */
PK_NODISCARD struct pk_error *pk_permission_check(pid_t process);

/* Explains why the thread could not be traced. Null if that is only because it has ended. */
PK_NODISCARD struct pk_error *pk_permission_explain(pid_t thread, int errno_value);

/* Whether `perf record -b` would work. */
bool pk_hardware_records_branches(void);

#endif
