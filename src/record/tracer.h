/*
 * Stopping a thread for a moment. A thread is traced only for the length of one burst: seized,
 * interrupted, read, perhaps followed through some system calls, and let go. Between bursts the
 * target is an ordinary process, and if we die during one, the kernel lets the thread go. Nothing
 * here waits: a thread may take long to stop.
 */
#ifndef PK_RECORD_TRACER_H
#define PK_RECORD_TRACER_H

#include "record/remainder.h"

/* A thread that we trace. */
struct pk_hold {
    struct pk_task_id task;
    enum {
        PK_HOLD_STOPPING,
        PK_HOLD_APPROACHING, /* Followed, on its way to a system call. */
        PK_HOLD_CALLING,     /* Followed, and in the call. */
        PK_HOLD_RETURNED,    /* Stopped after a call that nothing has disturbed. */
        PK_HOLD_RESTOPPING,  /* On its way to another stop, in the same system call. */
        PK_HOLD_ENTERING,    /* About to do the remainder of `call`. */
        PK_HOLD_TRANSFERRING,
        PK_HOLD_LEAVING, /* The remainder may have raised `own_signal`, which the call would not. */
    } state;
    struct pk_system_call call; /* As the thread made it, with the result so far. */
    uint64_t call_time; /* When a followed thread entered it. Zero if we did not see that. */
    int own_signal;
    struct pk_debt debt;
    bool is_reaped;    /* Its end will not be reported. */
    uint64_t patience; /* Until then, an approaching thread is not stopped anew. */
};

/* A zeroed tracer holds nothing. */
struct pk_tracer {
    PK_VECTOR(struct pk_hold) holds;
    pid_t command; /* A child whose end is noted below. May be zero. */
    bool command_has_ended;
    int command_status; /* As wait() gives it. */
    struct pk_proc_text text;
};

struct pk_trace_event {
    struct pk_task_id task;
    enum {
        PK_TRACE_STOPPED,  /* As pk_tracer_stop() asked. */
        PK_TRACE_RETURNED, /* From the call that pk_tracer_follow() waited for. */
        PK_TRACE_LOST,     /* It will not report that return, and needs nothing from the caller. */
    } kind;
};

/* Whether pk_tracer_stop() would have to wait for an earlier stop or call to end. */
bool pk_tracer_is_busy_with(const struct pk_tracer *tracer, pid_t thread);

/* Asks the thread to stop. Returns zero or an errno value, EBUSY if we are busy with it. */
int pk_tracer_stop(struct pk_tracer *tracer, struct pk_task_id task);

/*
 * Deals with what has happened to held threads and to our children, until there is an event. The
 * caller must release or follow a thread that has stopped or returned. False if there is nothing
 * more for now; SIGCHLD says when there is.
 */
bool pk_tracer_next(struct pk_tracer *tracer, struct pk_trace_event *event);

/* What has become of the system call in which a thread has been stopped. */
enum pk_call_state {
    PK_CALL_OVER,
    PK_CALL_RESTARTS,
    PK_CALL_CUT, /* It cannot be followed, and releasing the thread will finish it. */
};

enum pk_call_state pk_tracer_call_state(const struct pk_tracer *tracer, pid_t thread);

/* Lets the thread run until its next system call returns, or the one that it restarts. */
void pk_tracer_follow(struct pk_tracer *tracer, pid_t thread);

void pk_tracer_release(struct pk_tracer *tracer, pid_t thread);

/* Releases every thread that has stopped by now, with no events. */
void pk_tracer_release_all(struct pk_tracer *tracer);

/* A first thread that ends before the others does so without a report. Call this now and then. */
void pk_tracer_forget_lost(struct pk_tracer *tracer);

/* Whether our exit now could show in a system call's result. Followed threads need no care. */
bool pk_tracer_has_duties(const struct pk_tracer *tracer);

void pk_tracer_deinit(struct pk_tracer *tracer);

#endif
