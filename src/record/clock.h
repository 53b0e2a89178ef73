/* Time, in nanoseconds. */
#ifndef PK_RECORD_CLOCK_H
#define PK_RECORD_CLOCK_H

#include <stdint.h>
#include <time.h>

enum { PK_MICROSECOND = 1000, PK_MILLISECOND = 1000000, PK_SECOND = 1000000000 };

/* Zero if the clock is that of a process that is gone. */
static inline uint64_t pk_clock_read(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return ((uint64_t)time.tv_sec * PK_SECOND) + (uint64_t)time.tv_nsec;
}

static inline uint64_t pk_now(void) { return pk_clock_read(CLOCK_MONOTONIC); }

/* The CPU time of the calling thread, by which the recorder limits its own costs. */
static inline uint64_t pk_own_cpu_time(void) { return pk_clock_read(CLOCK_THREAD_CPUTIME_ID); }

#endif
