/*
 * Which processor the recorder runs on. When it wakes on a thread's own processor it preempts the
 * thread, which then stays exactly where it was until the stop takes effect.
 */
#ifndef PK_RECORD_SEAT_H
#define PK_RECORD_SEAT_H

#include <sched.h>

#include "record/thread.h"

struct pk_seat {
    cpu_set_t allowed;
    int processor; /* Negative while we may run on any. */
    bool is_real_time;
};

/* Also asks the scheduler to run us promptly. Call it once the command has been started. */
void pk_seat_init(struct pk_seat *seat);

/* Whether we could preempt the thread on the processor where it last ran. */
bool pk_seat_can_join(const struct pk_seat *seat, const struct pk_thread *thread);

/* A negative processor frees us again. */
void pk_seat_take(struct pk_seat *seat, int processor);

#endif
