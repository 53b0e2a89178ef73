/* The recorder's loop: scan for threads that are due, stop them one by one, and sample each. */
#include "record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/hash.h"
#include "base/number.h"
#include "record/clock.h"
#include "record/launch.h"
#include "record/pace.h"
#include "record/permission.h"
#include "record/tracer.h"
#include "record/writer.h"

enum {
    /* After this long, a thread that has not stopped no longer keeps the next one waiting. */
    PATIENCE = 200 * PK_MICROSECOND,
    /* Scanning thousands of threads may take no more than this share of our time. */
    SCAN_SHARE = 4,
    FAILURES_BEFORE_WARNING = 3,
    MOST_REFUSAL_WARNINGS = 5,
    /* The default burst, in instructions and in branches. pace.h says why it is set by work. */
    USUAL_WORK = 40000,
    USUAL_CAPACITY = 8192,
};

struct session {
    const struct pk_record_options *options;
    struct pk_signals *signals;
    struct pk_record_result *result;
    PK_VECTOR(pid_t) targets;
    struct pk_tasks tasks;
    struct pk_tracer tracer;
    struct pk_runner *runner;
    struct pk_shadow *shadow;
    struct pk_maps maps;
    pid_t maps_owner;
    struct pk_burst burst;
    struct pk_pace *pace; /* Null if bursts have a set number of branches. */
    struct pk_burst_writer writer;
    uint64_t next_scan;
    size_t next_due;
    pid_t awaited_thread; /* Asked to stop last, and not stopped yet. */
    uint64_t awaited_until;
    uint64_t random;
    unsigned refusals;
};

static void session_deinit(struct session *session) {
    pk_burst_writer_close(&session->writer);
    free(session->pace);
    free(session->burst.branches);
    pk_maps_deinit(&session->maps);
    pk_shadow_free(session->shadow);
    pk_runner_free(session->runner);
    pk_tracer_deinit(&session->tracer);
    pk_tasks_deinit(&session->tasks);
    pk_vector_deinit(&session->targets);
}

static void refuse(struct session *session, struct pk_followed_process *process,
                   struct pk_error *reason) {
    if (reason && !process->is_refused && session->refusals++ < MOST_REFUSAL_WARNINGS)
        pk_warn(session->options->reporter, reason);
    else
        pk_error_free(reason);
    process->is_refused |= reason != NULL;
}

static struct pk_error *read_maps(struct session *session,
                                  const struct pk_followed_process *process, pid_t thread) {
    session->maps_owner = process->id;
    return pk_maps_read(&session->maps, process->directory, thread);
}

/* The runner must have been loaded. */
static void run_burst(struct session *session, pid_t thread) {
    pk_shadow_reset(session->shadow, thread, &session->maps);
    if (session->options->call_stacks)
        pk_runner_walk_stack(session->runner, session->shadow, &session->burst);
    pk_runner_run(session->runner, session->shadow, &session->burst);
}

/* The part of a sample for which the thread must stand still. Sets `*has_burst`. */
static struct pk_error *run_ahead(struct session *session, struct pk_followed_process *process,
                                  struct pk_thread *thread, bool *has_burst) {
    pk_thread_charge(&session->tasks, process, thread);
    const enum pk_thread_place place = pk_runner_load(session->runner, thread->id);
    if (place == PK_IN_FOREIGN_CODE) {
        pk_process_set_aside(process);
        refuse(session, process,
               pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, "build it for x86-64",
                            "cannot record process %d (%s): it is a 32-bit program", process->id,
                            thread->name));
    }
    if (place != PK_IN_PROGRAM)
        return NULL;
    /* The maps were read just before the stop, so a fault may only mean that they have changed. */
    if (session->maps_owner == process->id) {
        run_burst(session, thread->id);
        *has_burst = session->burst.end != PK_BURST_FAULT;
        if (*has_burst || pk_runner_load(session->runner, thread->id) != PK_IN_PROGRAM)
            return NULL;
    }
    PK_TRY(read_maps(session, process, thread->id));
    run_burst(session, thread->id);
    *has_burst = true;
    return NULL;
}

static struct pk_error *sample(struct session *session, struct pk_task_id task) {
    struct pk_followed_process *const process = pk_tasks_find(&session->tasks, task.process);
    struct pk_thread *const thread = pk_process_find(process, task.thread);
    bool has_burst = false;
    struct pk_error *const error = thread ? run_ahead(session, process, thread, &has_burst) : NULL;
    pk_tracer_release(&session->tracer, task.thread);
    if (!has_burst)
        return error;

    if (session->pace)
        pk_pace_trim(session->pace, &session->burst);
    session->result->bursts[session->burst.end]++;
    const char *const new_name = thread->name_is_announced ? NULL : thread->name;
    thread->name_is_announced = true;
    return pk_burst_writer_add(&session->writer, (struct pk_origin){task, pk_now()}, new_name,
                               &session->maps, &session->burst);
}

/* A sleeping thread is left alone, and keeps its credit. */
static struct pk_error *stop_next_thread(struct session *session) {
    session->awaited_thread = 0;
    while (session->next_due < session->tasks.due.count) {
        const struct pk_task_id task = session->tasks.due.items[session->next_due++];
        struct pk_followed_process *const process = pk_tasks_find(&session->tasks, task.process);
        struct pk_thread *const thread = pk_process_find(process, task.thread);
        if (thread->credit < session->tasks.period || pk_process_is_set_aside(process) ||
            !pk_thread_is_running(&session->tasks, process, thread))
            continue;
        /* Thousands of mappings take longer to read than a burst to run, so it runs meanwhile. */
        PK_TRY(read_maps(session, process, thread->id));
        pk_runner_prepare(session->runner);
        if (!pk_thread_is_running(&session->tasks, process, thread))
            continue;
        const int failure = pk_tracer_stop(&session->tracer, task);
        if (!failure) {
            process->failures = 0;
            session->awaited_thread = task.thread;
            session->awaited_until = pk_now() + PATIENCE;
            return NULL;
        }
        /* An exit or an exec can cause a failure that means nothing. */
        if (failure != EBUSY && ++process->failures >= FAILURES_BEFORE_WARNING &&
            !process->is_refused)
            refuse(session, process, pk_permission_explain(task.thread, failure));
    }
    return NULL;
}

/* The interval varies, so that sampling cannot fall into step with the program. */
static struct pk_error *scan(struct session *session) {
    const uint64_t start = pk_now(), period = session->tasks.period;
    const uint64_t cpu_time = pk_clock_read(CLOCK_THREAD_CPUTIME_ID);
    pk_tracer_forget_lost(&session->tracer);
    PK_TRY(pk_tasks_scan(&session->tasks));
    const uint64_t cost = pk_clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
    const uint64_t interval = (period / 2) + (pk_random_next(&session->random) % period);
    session->next_due = 0;
    session->next_scan = pk_max(session->next_scan + interval, start + (SCAN_SHARE * cost));
    return NULL;
}

static void sleep_until(struct session *session, uint64_t deadline) {
    const int owed_signal = pk_signals_wait(session->signals, deadline);
    if (owed_signal && session->tracer.command && !session->tracer.command_has_ended)
        kill(session->tracer.command, owed_signal);
}

static struct pk_error *sample_stopped_threads(struct session *session) {
    for (struct pk_task_id task; pk_tracer_next(&session->tracer, &task);) {
        PK_TRY(sample(session, task));
        if (task.thread == session->awaited_thread)
            session->awaited_thread = 0;
    }
    return NULL;
}

static bool have_targets_ended(struct session *session) {
    for (size_t i = 0; i < session->targets.count; i++)
        if (!pk_tasks_has_ended(&session->tasks, session->targets.items[i]))
            return false;
    return true;
}

static struct pk_error *record_until_end(struct session *session) {
    const uint64_t start = pk_now(), duration = session->options->duration;
    const uint64_t end = duration ? start + duration : UINT64_MAX;
    session->random = start;
    session->next_scan = start + (pk_random_next(&session->random) % session->tasks.period);
    for (;;) {
        PK_TRY(sample_stopped_threads(session));
        const uint64_t now = pk_now();
        if (session->tracer.command_has_ended || session->signals->asks_to_stop || now >= end)
            return NULL;
        if (now >= session->next_scan && session->next_due == session->tasks.due.count) {
            if (!session->tracer.command && have_targets_ended(session))
                return NULL;
            PK_TRY(scan(session));
        }
        if (!session->awaited_thread || now >= session->awaited_until)
            PK_TRY(stop_next_thread(session));
        const uint64_t next = session->awaited_thread ? session->awaited_until : session->next_scan;
        sleep_until(session, pk_min(next, end));
    }
}

static void release_stopped_threads(struct session *session) {
    for (struct pk_task_id task; pk_tracer_next(&session->tracer, &task);)
        pk_tracer_release(&session->tracer, task.thread);
    pk_tracer_forget_lost(&session->tracer);
}

static void wait_for_held_threads(struct session *session) {
    const uint64_t deadline = pk_now() + PK_SECOND;
    for (release_stopped_threads(session); session->tracer.holds.count && pk_now() < deadline;
         release_stopped_threads(session))
        sleep_until(session, deadline);
}

static bool awaits_command(const struct session *session) {
    return session->tracer.command && !session->tracer.command_has_ended &&
           !session->signals->front_is_gone;
}

/* A thread that still has not stopped after this is let go by the kernel when we exit. */
static void let_go(struct session *session) {
    for (release_stopped_threads(session); awaits_command(session);
         release_stopped_threads(session))
        sleep_until(session, pk_now() + PK_SECOND);
    wait_for_held_threads(session);
    pk_tracer_give_up(&session->tracer);
    wait_for_held_threads(session);
    session->result->command_status = session->tracer.command_status;
}

static struct pk_error *find_process(struct session *session, pid_t id) {
    const struct pk_str status =
        pk_proc_read(&session->tasks.text, AT_FDCWD, "/proc/%d/status", id);
    uint64_t process;
    if (!pk_parse_decimal(pk_proc_field(status, "Tgid:"), &process))
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "`pgrep NAME` finds a process's ID",
                            "there is no process %d", id);
    PK_TRY(pk_vector_push(&session->targets, (pid_t)process));
    return pk_permission_check(id);
}

/* Each recorded process costs a descriptor. */
static void allow_many_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static struct pk_error *start_target(struct session *session) {
    const struct pk_record_options *const options = session->options;
    for (size_t i = 0; i < options->process_count; i++)
        PK_TRY(find_process(session, (pid_t)options->processes[i]));
    if (!options->command)
        return NULL;
    PK_TRY(pk_vector_extend(&session->targets, 1));
    PK_TRY(pk_launch(options->command, session->signals, session->targets.items));
    session->tracer.command = session->targets.items[0];
    return NULL;
}

static struct pk_error *record_target(struct session *session) {
    allow_many_files();
    /* Only now, as the command must not inherit the runner's signal handling. */
    PK_TRY(pk_runner_new(&session->runner));
    for (size_t i = 0; i < session->targets.count; i++)
        PK_TRY(pk_tasks_add(&session->tasks, session->targets.items[i]));
    PK_TRY(record_until_end(session));
    PK_TRY(pk_burst_writer_commit(&session->writer));

    struct pk_record_result *const result = session->result;
    const char *const busiest_file = pk_burst_writer_busiest_file(&session->writer);
    result->samples = session->writer.samples;
    result->branches = session->writer.branches;
    result->busiest_file = busiest_file ? strdup(busiest_file) : NULL;
    return NULL;
}

struct pk_error *pk_record(const struct pk_record_options *options, struct pk_signals *signals,
                           struct pk_record_result *result) {
    *result = (struct pk_record_result){0};
    PK_TRY(pk_arch_check());
    PK_CLEANUP(session_deinit)
    struct session session = {
        .options = options,
        .signals = signals,
        .result = result,
        .tasks.period = PK_SECOND / options->frequency,
        .burst.capacity = options->burst_size ? options->burst_size : USUAL_CAPACITY,
        .burst.work = options->burst_size ? 0 : USUAL_WORK,
    };
    PK_TRY(pk_allocate(&session.burst.branches, session.burst.capacity));
    if (session.burst.work)
        PK_TRY(pk_allocate(&session.pace, 1));
    PK_TRY(pk_shadow_new(&session.shadow));
    PK_TRY(pk_burst_writer_open(&session.writer, options));
    PK_TRY(start_target(&session));
    struct pk_error *const error = record_target(&session);
    let_go(&session);
    return error;
}
