/*
 * Finishing a system call that a stop has cut short. The thread itself makes another call for the
 * rest, and is then given the sum. A call may also be short for a reason of its own, so a remainder
 * never waits for anything that the original would not have waited for.
 */
#ifndef PK_RECORD_REMAINDER_H
#define PK_RECORD_REMAINDER_H

#include "record/arch.h"
#include "record/thread.h"

/* If a stop may have cut `call` short, gives a call that does more of it. */
bool pk_call_remainder(struct pk_task_id task, const struct pk_system_call *call,
                       struct pk_system_call *remainder);

/* If `call` was interrupted after `waited`, gives one that waits for the rest of its time. */
bool pk_wait_remainder(const struct pk_system_call *call, uint64_t waited,
                       struct pk_system_call *remainder);

/* Adds what the remainder has done to `call`. False if no further remainder could add more. */
bool pk_call_add_remainder(struct pk_task_id task, struct pk_system_call *call,
                           const struct pk_system_call *remainder);

/* An error that a remainder has taken from a socket, and that the thread's next read should get. */
struct pk_debt {
    int fd;
    int64_t result;
    unsigned calls_left; /* For which the thread is followed. Zero if nothing is owed. */
};

struct pk_debt pk_remainder_debt(const struct pk_system_call *call,
                                 const struct pk_system_call *remainder);

/* Call it for each call that returns. True if it has changed the result. */
bool pk_debt_pay(struct pk_debt *debt, struct pk_system_call *call);

/* The signal that the remainder has raised only because it began a new call, or zero. */
int pk_remainder_own_signal(struct pk_task_id task, const struct pk_system_call *remainder);

#endif
