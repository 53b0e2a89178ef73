#include "record/thread.h"

#include <sched.h>

#include "base/number.h"
#include "record/clock.h"

enum {
    /* /proc counts user and system time in these, so credit comes in lumps. */
    PROC_TICK = 10 * PK_MILLISECOND,
    /* A thread that could not be sampled for a while catches up by at most this many bursts. */
    MOST_SAVED_PERIODS = 32,
    OVERDUE_PERIODS = 6,
    /* A young thread's share of user time is its process's, with the weight of this many ticks. */
    TICKS_OF_PRIOR = 2,
    /* Below either of these, a stop from another processor is likely to land in a system call. */
    LEAST_USER_PERCENT = 80,
    BRIEF_SLICE = 300 * PK_MICROSECOND,
    SLICES_TO_JUDGE = 8,
};

/* The fields of a stat file, numbered as in proc(5). */
enum { STATE = 3, USER_TICKS = 14, SYSTEM_TICKS = 15, BIRTH = 22, PROCESSOR = 39, POLICY = 41 };

struct status {
    struct pk_str name;
    char state;
    uint64_t fields[POLICY + 1];
};

/* It begins "ID (NAME) STATE", and the name may hold any character. */
static bool parse_status(struct pk_str line, struct status *status) {
    struct pk_str number, rest;
    *status = (struct status){0};
    if (!pk_str_split(line, '(', &number, &rest) ||
        !pk_str_split_last(rest, ')', &status->name, &rest))
        return false;
    status->state = pk_str_take_word(&rest).data[0];
    for (size_t i = STATE + 1; i <= POLICY; i++)
        pk_parse_decimal(pk_str_take_word(&rest), &status->fields[i]);
    return true;
}

struct pk_process_facts pk_process_facts(pid_t process, struct pk_proc_text *text) {
    struct status status;
    if (!parse_status(pk_proc_read(text, "/proc/%d/stat", process), &status))
        return (struct pk_process_facts){0};
    const uint64_t user = status.fields[USER_TICKS] + 1;
    return (struct pk_process_facts){status.fields[BIRTH] + 1,
                                     100 * user / (user + status.fields[SYSTEM_TICKS])};
}

/* schedstat holds the time on a processor, the time spent waiting for one, and the slices. */
static uint64_t read_cpu_time(struct pk_thread *thread, struct pk_task_files *files) {
    struct pk_str rest, text = pk_task_file_read(files, thread->id, PK_TASK_SCHEDSTAT);
    pk_str_split(text, '\n', &text, &rest);
    uint64_t cpu_time, waiting_time;
    if (!pk_parse_decimal(pk_str_take_word(&text), &cpu_time) ||
        !pk_parse_decimal(pk_str_take_word(&text), &waiting_time) ||
        !pk_parse_decimal(pk_str_take_word(&text), &thread->slices))
        return 0;
    const uint64_t used = cpu_time - pk_min(cpu_time, thread->cpu_time);
    thread->cpu_time = cpu_time;
    return used;
}

static int64_t most_credit(uint64_t period) {
    return (int64_t)((MOST_SAVED_PERIODS * period) + PROC_TICK + PROC_TICK);
}

/* The time that has not made a whole tick yet is split as the ticks so far are. */
static void add_credit(struct pk_thread *thread, const struct status *status, uint64_t period) {
    const uint64_t user = status->fields[USER_TICKS], all = user + status->fields[SYSTEM_TICKS];
    const uint64_t rest = thread->cpu_time - pk_min(thread->cpu_time, all * PROC_TICK);
    const uint64_t percent =
        ((100 * user) + (TICKS_OF_PRIOR * thread->user_percent)) / (all + TICKS_OF_PRIOR);
    const uint64_t user_time = (user * PROC_TICK) + (rest * percent / 100);
    /* An exec gives another thread the first one's ID, and the times then jump. */
    const int64_t gain = (int64_t)(user_time - thread->user_time);
    if (gain > -2 * (int64_t)PROC_TICK)
        thread->credit += gain;
    if (thread->credit > most_credit(period))
        thread->credit = most_credit(period);
    thread->user_time = user_time;
}

static void note_name(struct pk_thread *thread, struct pk_str name) {
    name.size = pk_min(name.size, sizeof thread->name - 1);
    if (pk_str_is(name, thread->name))
        return;
    memset(thread->name, 0, sizeof thread->name);
    memcpy(thread->name, name.data, name.size);
    thread->name_is_announced = false;
}

static bool note_status(struct pk_thread *thread, struct pk_task_files *files, uint64_t period) {
    struct status status;
    thread->is_running = false;
    const struct pk_str line = pk_task_file_read(files, thread->id, PK_TASK_STAT);
    if (!parse_status(line, &status) || status.state == 'Z' || status.state == 'X' ||
        (thread->birth && thread->birth != status.fields[BIRTH] + 1 &&
         thread->id.thread == thread->id.process))
        return false;
    thread->birth = status.fields[BIRTH] + 1;
    thread->look_time = pk_now();
    thread->cpu_time_at_look = thread->cpu_time;
    note_name(thread, status.name);
    add_credit(thread, &status, period);
    const uint64_t policy = status.fields[POLICY];
    thread->is_running = status.state == 'R';
    thread->is_real_time = policy != SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE;
    thread->processor = (int)status.fields[PROCESSOR];
    return true;
}

uint64_t pk_thread_update(struct pk_thread *thread, struct pk_task_files *files, uint64_t period) {
    const uint64_t used = read_cpu_time(thread, files);
    /* The second file is read only if the time since the last look could have made it due. */
    const int64_t unseen = (int64_t)(thread->cpu_time - thread->cpu_time_at_look);
    if (used && (unseen < 0 || thread->credit + unseen >= (int64_t)period))
        note_status(thread, files, period);
    return used;
}

bool pk_thread_look(struct pk_thread *thread, struct pk_task_files *files, uint64_t period) {
    read_cpu_time(thread, files);
    return note_status(thread, files, period);
}

void pk_thread_note_stop(struct pk_thread *thread, struct pk_task_files *files) {
    read_cpu_time(thread, files);
    thread->slices_at_stop = thread->slices;
}

bool pk_thread_is_overdue(const struct pk_thread *thread, uint64_t period) {
    return thread->credit >= (int64_t)((OVERDUE_PERIODS * period) + PROC_TICK + PROC_TICK);
}

bool pk_thread_is_elusive(const struct pk_thread *thread) {
    return thread->recent_calls ||
           thread->user_time < thread->cpu_time / 100 * LEAST_USER_PERCENT ||
           (thread->slices > SLICES_TO_JUDGE && thread->cpu_time / thread->slices < BRIEF_SLICE);
}
