/*
 * Stopping a thread for a moment. A thread is traced only for the length of one sample: seized,
 * interrupted, read and let go. Between samples the target is an ordinary process, and if we die
 * during one, the kernel lets the thread go. Nothing here waits: a thread may take long to stop.
 */
#ifndef PK_RECORD_TRACER_H
#define PK_RECORD_TRACER_H

#include "record/arch.h"
#include "record/tasks.h"

/* A thread that we trace. */
struct pk_hold {
    struct pk_task_id task;
    enum {
        PK_HOLD_STOPPING,
        PK_HOLD_RESTOPPING, /* On its way to another stop, in the same system call. */
        PK_HOLD_ENTERING,   /* About to do the remainder of `call`. */
        PK_HOLD_TRANSFERRING,
    } state;
    struct pk_system_call call; /* As the thread made it, with the result so far. */
};

/* A zeroed tracer holds nothing. */
struct pk_tracer {
    PK_VECTOR(struct pk_hold) holds;
    bool is_giving_up;
    pid_t command; /* A child whose end is noted below. May be zero. */
    bool command_has_ended;
    int command_status; /* As wait() gives it. */
    struct pk_proc_text text;
};

/* Asks the thread to stop. Returns zero or an errno value, EBUSY if we hold it already. */
int pk_tracer_stop(struct pk_tracer *tracer, struct pk_task_id task);

/*
 * Deals with what has happened to held threads and to our children, until a thread has stopped as
 * asked. The caller must release that one. False if there is nothing more for now; SIGCHLD says
 * when there is.
 */
bool pk_tracer_next(struct pk_tracer *tracer, struct pk_task_id *stopped);

void pk_tracer_release(struct pk_tracer *tracer, pid_t thread);

/* A first thread that ends before the others does so without a report. Call this now and then. */
void pk_tracer_forget_lost(struct pk_tracer *tracer);

/* Stops finishing transfers: those under way return what they have done. */
void pk_tracer_give_up(struct pk_tracer *tracer);

void pk_tracer_deinit(struct pk_tracer *tracer);

#endif
