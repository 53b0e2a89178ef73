/*
 * What a stop does to a system call, and how that is undone. The kernel restarts most calls by
 * itself. Some fail with EINTR instead (signal(7) lists them), and those that have done part of
 * their work return early. remainder.h deals with the last kind.
 */
#ifndef PK_RECORD_INTERRUPTED_H
#define PK_RECORD_INTERRUPTED_H

#include "record/arch.h"
#include "record/thread.h"

/* The kernel's own code for: run the call again, or fail with EINTR if a signal handler runs. */
enum { PK_RESTART_UNLESS_HANDLED = -514 };

bool pk_call_failed_by_stop(const struct pk_system_call *call);

/* Whether `result` says that a signal or a stop came before anything was done. */
bool pk_result_is_interruption(int64_t result);

/* Whether a thread that sleeps in the call would go back to it after a stop, with its deadline. */
bool pk_call_resumes_exactly(struct pk_task_id task, const struct pk_system_call *call);

/* False for calls that do not simply return, or that work differently under a tracer. */
bool pk_call_can_be_followed(long number);

/* Whether memory that the thread cannot write may be different after the call. */
bool pk_call_changes_mappings(long number);

#endif
