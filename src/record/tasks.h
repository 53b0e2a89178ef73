/*
 * The processes and threads being recorded, and which of them are due for a burst. They are found
 * by watching /proc, not by tracing, so forks, execs and signals cost the target nothing.
 *
 * The cost follows the work, not the number of threads. A scan reads each process's CPU clock, and
 * then only the threads that were busy lately. Time that those do not explain calls for a sweep of
 * all threads, which the process must have earned by using CPU time.
 *
 * A new thread that is running when it is found is due at once. If it lives for a fraction of the
 * time between two scans, that is also its chance to be seen, so short lives get their fair share.
 */
#ifndef PK_RECORD_TASKS_H
#define PK_RECORD_TASKS_H

#include <time.h>

#include "base/reporter.h"
#include "record/maps.h"
#include "record/thread.h"

struct pk_followed_process {
    pid_t id;
    uint64_t birth;
    clockid_t clock;
    uint64_t cpu_time;
    uint64_t settled_time; /* What its threads do not account for: those that have ended. */
    uint64_t swept_time;   /* `cpu_time` at the last sweep. */
    uint64_t sweep_debt;   /* Our CPU time in sweeps that it has not yet earned. */
    uint64_t next_family_search;
    uint64_t next_clock_reading;
    uint64_t turn_at_reading; /* The last scan that read its clock, offset by its ID. */
    unsigned idle_scans;
    bool has_past;           /* It ran before the recording, and that time earns nothing. */
    unsigned failures;       /* To trace it, in a row. */
    bool is_refused;         /* It cannot be sampled, and the user has been told. */
    ino_t program_set_aside; /* Zero if none. */
    struct pk_maps maps;
    PK_VECTOR(struct pk_thread) threads; /* By ID. */
};

/* Set `period`, `random` and `on_break` in a zeroed one. */
struct pk_tasks {
    uint64_t period;
    uint64_t random;
    /* Called now and then during a long scan. It may find and change threads, but not add any. */
    struct pk_error *(*on_break)(void *context);
    void *context;

    uint64_t scans;
    unsigned steps;
    unsigned refusals;
    uint64_t break_time; /* Our CPU time spent in `on_break`. */
    uint64_t next_orphan_search;
    PK_VECTOR(struct pk_followed_process *) processes; /* By ID. */
    PK_VECTOR(pid_t) newcomers;
    PK_VECTOR(struct pk_task_id) due; /* As of the last scan. */
    struct pk_proc_text text;
    struct pk_task_files files;
};

uint64_t pk_tasks_scan_interval(const struct pk_tasks *tasks);

/* After a piece of bookkeeping, we wait this many times its cost. A higher rate waits less. */
uint64_t pk_tasks_cost_ratio(const struct pk_tasks *tasks);

/* Adds a process; a scan finds its threads and descendants. */
PK_NODISCARD struct pk_error *pk_tasks_add(struct pk_tasks *tasks, pid_t process, bool has_past);

/* Our own children count among the descendants. Pointers into `tasks` do not survive a scan. */
PK_NODISCARD struct pk_error *pk_tasks_scan(struct pk_tasks *tasks);

/* Both return null for one that is unknown. */
struct pk_followed_process *pk_tasks_find(const struct pk_tasks *tasks, pid_t process);
struct pk_thread *pk_tasks_find_thread(const struct pk_tasks *tasks, struct pk_task_id task);

/* A process that is set aside should not be stopped. That lasts until it runs another program. */
void pk_process_set_aside(struct pk_followed_process *process);
bool pk_process_is_set_aside(const struct pk_followed_process *process);

/* Tells the user, once, why the process cannot be sampled. Takes `reason`, which may be null. */
void pk_process_refuse(struct pk_tasks *tasks, struct pk_followed_process *process,
                       const struct pk_reporter *reporter, struct pk_error *reason);

bool pk_tasks_has_ended(struct pk_tasks *tasks, pid_t process);

void pk_tasks_deinit(struct pk_tasks *tasks);

#endif
