/*
 * The processes and threads being recorded, and which of them are due for a sample. They are found
 * by watching /proc, not by tracing, so forks, execs and signals cost the target nothing.
 *
 * A thread earns credit by using the processor, and a sample costs it one period. A thread born
 * since the last scan starts with one period: if it lives for a fraction of the time between two
 * scans, that is also its chance to be seen, so short lives get their fair share.
 */
#ifndef PK_RECORD_TASKS_H
#define PK_RECORD_TASKS_H

#include <sys/types.h>
#include <time.h>

#include "record/proc.h"

enum { PK_THREAD_NAME_SIZE = 16 };

struct pk_thread {
    pid_t id;
    uint64_t cpu_time; /* All times are in nanoseconds. */
    uint64_t credit;
    uint64_t slices;           /* How often it has been given a processor. */
    uint64_t slices_at_sample; /* Until there is one more, it is where it was. */
    char name[PK_THREAD_NAME_SIZE];
    bool name_is_announced;
};

struct pk_followed_process {
    pid_t id;
    int directory; /* In /proc. It never comes to mean another process, as the ID may. */
    clockid_t clock;
    uint64_t cpu_time;
    unsigned failures;                   /* To trace it, in a row. */
    bool is_refused;                     /* It cannot be sampled, and the user has been told. */
    ino_t program_set_aside;             /* Zero if none. */
    PK_VECTOR(struct pk_thread) threads; /* By ID. */
};

struct pk_task_id {
    pid_t process;
    pid_t thread;
};

struct pk_tasks {
    uint64_t period;
    uint64_t scans;
    PK_VECTOR(struct pk_followed_process) processes;
    PK_VECTOR(struct pk_task_id) due; /* As of the last scan. */
    struct pk_proc_text text;
};

/* Adds a process; a scan finds its threads and descendants. */
PK_NODISCARD struct pk_error *pk_tasks_add(struct pk_tasks *tasks, pid_t process);

/* Our own children count among the descendants. Pointers into `tasks` do not survive a scan. */
PK_NODISCARD struct pk_error *pk_tasks_scan(struct pk_tasks *tasks);

/* Both return null for one that is unknown. */
struct pk_followed_process *pk_tasks_find(const struct pk_tasks *tasks, pid_t process);
struct pk_thread *pk_process_find(const struct pk_followed_process *process, pid_t thread);

/* A process that is set aside should not be stopped. That lasts until it runs another program. */
void pk_process_set_aside(struct pk_followed_process *process);
bool pk_process_is_set_aside(const struct pk_followed_process *process);

/* Whether the thread is running or ready to, and not asleep. Also updates its name. */
bool pk_thread_is_running(struct pk_tasks *tasks, const struct pk_followed_process *process,
                          struct pk_thread *thread);

/* Charges a stopped thread for a sample. */
void pk_thread_charge(struct pk_tasks *tasks, const struct pk_followed_process *process,
                      struct pk_thread *thread);

bool pk_tasks_has_ended(struct pk_tasks *tasks, pid_t process);

void pk_tasks_deinit(struct pk_tasks *tasks);

#endif
