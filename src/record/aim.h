/*
 * Choosing the moment to stop a thread that is due: a random point of its time in user mode.
 *
 * A thread that mostly computes is stopped whenever it is found running. One that is often in
 * system calls would be in another by the time that a stop from elsewhere reached it, so we wait on
 * its processor and preempt it. An alarm says when it is in user mode. Without alarms we wake at
 * random times, and a stop that finds it in a call is repeated at no charge.
 */
#ifndef PK_RECORD_AIM_H
#define PK_RECORD_AIM_H

#include "record/seat.h"
#include "record/tasks.h"

struct pk_aim {
    struct pk_tasks *tasks;
    struct pk_seat seat;
    int alarms_allowed; /* See pk_alarms_open(). */
    size_t most_alarms;
    PK_VECTOR(struct pk_set_alarm {
        struct pk_task_id task;
        int fd;
        uint64_t cpu_time; /* The thread's, when it was set. */
        uint64_t interval;
        uint64_t expiry; /* Zero once it has served. */
    })
    alarms;
    /* The processor of the thread that is owed most, of those in this round that want us near. */
    int wanted_processor;
    int64_t wanted_credit;
};

void pk_aim_init(struct pk_aim *aim, struct pk_tasks *tasks);

/* A round considers each thread that is due and not held. True if it should be stopped now. */
void pk_aim_begin_round(struct pk_aim *aim);
bool pk_aim_consider(struct pk_aim *aim, struct pk_thread *thread);
void pk_aim_end_round(struct pk_aim *aim);

/* The thread that should be stopped now that the alarm has rung, or null. */
struct pk_thread *pk_aim_answer(struct pk_aim *aim, int alarm);

/* Accepts a zeroed one. */
void pk_aim_deinit(struct pk_aim *aim);

#endif
