/*
 * Hiding a stop from a thread that was in a system call. Only running threads are stopped, but one
 * may be entering a call just then, or be in the middle of a long one. The kernel restarts most
 * calls by itself. Some fail with EINTR instead (signal(7) lists them), and transfers such as a
 * large write to a pipe return early with part of the work done.
 */
#ifndef PK_RECORD_INTERRUPTED_H
#define PK_RECORD_INTERRUPTED_H

#include "record/arch.h"

/* The kernel's own code for: run the call again, or fail with EINTR if a signal handler runs. */
enum { PK_RESTART_UNLESS_HANDLED = -514 };

bool pk_call_failed_by_stop(const struct pk_system_call *call);

/* Whether `result` says that a signal or a stop came before anything was done. */
bool pk_result_is_interruption(int64_t result);

/* If `call` is a transfer that a stop may have cut short, gives a call that does more of it. */
bool pk_call_remainder(pid_t thread, const struct pk_system_call *call,
                       struct pk_system_call *remainder);

#endif
