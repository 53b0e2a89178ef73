/*
 * Alarms: perf events that count a thread's CPU time, and send us SIGIO when it runs out in user
 * mode. The thread itself gets no signal, and the event ends with our descriptor.
 */
#ifndef PK_RECORD_ALARM_H
#define PK_RECORD_ALARM_H

#include <stdint.h>
#include <sys/types.h>

/* Returns -1 if perf events are forbidden, and else a descriptor to keep open meanwhile. */
int pk_alarms_open(void);

/* It rings after each `interval` of CPU time. Returns a descriptor to close, or -1. */
int pk_alarm_set(pid_t thread, uint64_t interval);

#endif
