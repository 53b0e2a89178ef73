/*
 * One recorded thread, and what /proc says of it. A thread earns credit by running in user mode,
 * and a burst costs it one period. All times are in nanoseconds.
 */
#ifndef PK_RECORD_THREAD_H
#define PK_RECORD_THREAD_H

#include <sys/types.h>

#include "record/task_files.h"

enum { PK_THREAD_NAME_SIZE = 16 };

struct pk_thread {
    struct pk_task_id id;
    uint64_t birth; /* It tells this thread from a later one with its ID. Zero until it is known. */
    uint64_t cpu_time;
    uint64_t user_time;
    uint64_t user_percent; /* Its process's. It stands in while the thread has used little time. */
    int64_t credit;
    uint64_t slices;         /* How often it has been given a processor. */
    uint64_t slices_at_stop; /* Until there is one more, it is where it was. */
    char name[PK_THREAD_NAME_SIZE];
    bool name_is_announced;

    /* As of the last look. */
    uint64_t look_time;
    uint64_t cpu_time_at_look;
    bool is_running; /* Or ready to. */
    bool is_real_time;
    int processor; /* The last that it ran on. */

    bool is_new;           /* It has not been looked at. */
    unsigned busy_scans;   /* Scans for which it will still be looked at without a sweep. */
    unsigned recent_calls; /* Above zero while its bursts and stops meet system calls. */
    unsigned misses;       /* Attempts to catch it in user mode that have failed, in a row. */
    unsigned naps;         /* Looks that have found it asleep since its last burst. */
    bool has_alarm;
    bool starts_anywhere; /* Its next burst may start at the return of a system call. */
};

/* Brings the times and the credit up to date. Returns the CPU time used since the last update. */
uint64_t pk_thread_update(struct pk_thread *thread, struct pk_task_files *files, uint64_t period);

/* The same, and also what the thread is doing. False if it has ended. */
bool pk_thread_look(struct pk_thread *thread, struct pk_task_files *files, uint64_t period);

/* Call it while the thread is stopped. */
void pk_thread_note_stop(struct pk_thread *thread, struct pk_task_files *files);

/* Whether it is owed several bursts. */
bool pk_thread_is_overdue(const struct pk_thread *thread, uint64_t period);

/* Whether a stop at a random moment is likely to find it in a system call. */
bool pk_thread_is_elusive(const struct pk_thread *thread);

struct pk_process_facts {
    uint64_t birth; /* As of its first thread. Zero if it has ended. */
    uint64_t user_percent;
};

struct pk_process_facts pk_process_facts(pid_t process, struct pk_proc_text *text);

#endif
