/* The recorder's loop: find the threads that are due, aim at them in rounds, serve the stops. */
#include "record/record.h"

#include <errno.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/number.h"
#include "record/aim.h"
#include "record/clock.h"
#include "record/launch.h"
#include "record/permission.h"
#include "record/sampler.h"

enum {
    /* After this long, a thread that has not stopped no longer keeps the next one waiting. */
    PATIENCE = 200 * PK_MICROSECOND,
    ROUNDS_PER_PERIOD = 4,
    /* Scanning thousands of busy threads may take no more than this share of our time. */
    SCAN_SHARE = 8,
    /* Rounds decide the yield, so they may cost this many times what other bookkeeping does. */
    ROUND_ALLOWANCE = 4,
    FAILURES_BEFORE_WARNING = 3,
    TIME_TO_LEAVE = 200 * PK_MILLISECOND,
};

struct session {
    const struct pk_record_options *options;
    struct pk_signals *signals;
    struct pk_tracer *tracer;
    PK_VECTOR(pid_t) targets;
    struct pk_tasks tasks;
    struct pk_aim aim;
    struct pk_sampler sampler;
    struct pk_burst_writer writer;
    uint64_t next_scan;
    uint64_t next_check_for_lost;
    uint64_t next_round;
    bool is_in_round;
    size_t next_due;
    uint64_t round_cost;
    bool round_has_work;  /* Some thread needs another round. */
    pid_t awaited_thread; /* Asked to stop last, and not stopped yet. */
    uint64_t awaited_until;
};

static void session_deinit(struct session *session) {
    pk_burst_writer_close(&session->writer);
    pk_sampler_deinit(&session->sampler);
    pk_aim_deinit(&session->aim);
    pk_tasks_deinit(&session->tasks);
    pk_vector_deinit(&session->targets);
}

static struct pk_error *serve_stops(void *untyped_session) {
    struct session *const session = untyped_session;
    for (struct pk_trace_event event; pk_tracer_next(session->tracer, &event);) {
        PK_TRY(pk_sampler_handle(&session->sampler, event));
        if (event.task.thread == session->awaited_thread)
            session->awaited_thread = 0;
    }
    return NULL;
}

static void stop(struct session *session, struct pk_thread *thread) {
    struct pk_followed_process *const process = pk_tasks_find(&session->tasks, thread->id.process);
    const int failure = pk_tracer_stop(session->tracer, thread->id);
    if (!failure) {
        process->failures = 0;
        session->awaited_thread = thread->id.thread;
        session->awaited_until = pk_now() + PATIENCE;
    } else if (failure != EBUSY) {
        thread->credit = 0;
        /* An exit or an exec can cause a failure that means nothing. */
        if (++process->failures >= FAILURES_BEFORE_WARNING && !process->is_refused)
            pk_process_refuse(&session->tasks, process, session->options->reporter,
                              pk_permission_explain(thread->id.thread, failure));
    }
}

/* It varies, so that sampling cannot fall into step with the program. */
static uint64_t jittered(struct session *session, uint64_t interval) {
    return (interval / 2) + (pk_random_next(&session->tasks.random) % interval);
}

static struct pk_error *consider(struct session *session, struct pk_task_id task) {
    struct pk_thread *const thread = pk_tasks_find_thread(&session->tasks, task);
    const int64_t period = (int64_t)session->tasks.period;
    const struct pk_followed_process *const process = pk_tasks_find(&session->tasks, task.process);
    if (!thread || thread->credit < period || pk_process_is_set_aside(process))
        return NULL;
    if (pk_tracer_is_busy_with(session->tracer, task.thread)) {
        session->round_has_work |= thread->busy_scans > 0;
        return NULL;
    }
    PK_TRY(pk_sampler_prepare(&session->sampler, task));
    const uint64_t start = pk_own_cpu_time();
    const bool had_alarm = thread->has_alarm;
    if (pk_aim_consider(&session->aim, thread)) {
        stop(session, thread);
        session->round_has_work |= thread->credit >= 2 * period; /* It is owed another burst. */
        return NULL;
    }
    if (!had_alarm)
        session->round_cost += pk_own_cpu_time() - start;
    session->round_has_work |= !thread->has_alarm && !process->idle_scans;
    return NULL;
}

/* Goes on until a thread has been asked to stop, or each has been considered. */
static struct pk_error *continue_round(struct session *session) {
    if (!session->is_in_round) {
        session->is_in_round = true;
        session->round_has_work = false;
        session->next_due = session->round_cost = 0;
        pk_aim_begin_round(&session->aim);
        PK_TRY(pk_spool_offer(&session->writer.spool));
    }
    session->awaited_thread = 0;
    while (session->next_due < session->tasks.due.count &&
           !pk_spool_is_full(&session->writer.spool)) {
        PK_TRY(consider(session, session->tasks.due.items[session->next_due++]));
        if (session->awaited_thread)
            return NULL;
        if (session->tracer->holds.count)
            PK_TRY(serve_stops(session));
    }
    pk_aim_end_round(&session->aim);
    session->is_in_round = false;
    const uint64_t interval =
        pk_max(session->tasks.period / ROUNDS_PER_PERIOD,
               session->round_cost * pk_tasks_cost_ratio(&session->tasks) / ROUND_ALLOWANCE);
    session->next_round =
        session->round_has_work ? pk_now() + jittered(session, interval) : UINT64_MAX;
    return NULL;
}

/* Until a lost thread is forgotten, the one that an exec has given its ID cannot be stopped. */
static void forget_lost_threads(struct session *session, uint64_t now) {
    const uint64_t start = pk_own_cpu_time();
    pk_tracer_forget_lost(session->tracer);
    const uint64_t cost = pk_own_cpu_time() - start;
    session->next_check_for_lost = now + (cost * pk_tasks_cost_ratio(&session->tasks));
}

static struct pk_error *scan(struct session *session, uint64_t now) {
    if (session->tracer->holds.count && now >= session->next_check_for_lost)
        forget_lost_threads(session, now);
    const uint64_t start = pk_own_cpu_time();
    PK_TRY(pk_tasks_scan(&session->tasks));
    const uint64_t cost = pk_own_cpu_time() - start;
    session->next_scan =
        now + pk_max(jittered(session, pk_tasks_scan_interval(&session->tasks)), SCAN_SHARE * cost);
    if (session->next_round == UINT64_MAX)
        session->next_round = now;
    return NULL;
}

static void sleep_until(struct pk_signals *signals, const struct pk_tracer *tracer,
                        uint64_t deadline) {
    const int owed_signal = pk_signals_wait(signals, deadline);
    if (owed_signal && tracer->command && !tracer->command_has_ended)
        kill(tracer->command, owed_signal);
}

static bool have_targets_ended(struct session *session) {
    for (size_t i = 0; i < session->targets.count; i++)
        if (!pk_tasks_has_ended(&session->tasks, session->targets.items[i]))
            return false;
    return true;
}

/* When the next round begins, or the one under way goes on. */
static uint64_t time_of_next_step(const struct session *session) {
    if (!session->is_in_round)
        return session->next_round;
    return session->awaited_thread ? session->awaited_until : 0;
}

static void wait_for_work(struct session *session, uint64_t end) {
    uint64_t next = time_of_next_step(session);
    if (!session->is_in_round)
        next = pk_min(next, session->next_scan);
    sleep_until(session->signals, session->tracer, pk_min(next, end));
    if (session->signals->alarm < 0)
        return;
    struct pk_thread *const thread = pk_aim_answer(&session->aim, session->signals->alarm);
    if (!thread)
        return;
    stop(session, thread);
    const uint64_t soon = pk_now() + jittered(session, session->tasks.period / ROUNDS_PER_PERIOD);
    session->next_round = pk_min(session->next_round, soon);
}

static struct pk_error *record_until_end(struct session *session) {
    const uint64_t start = pk_now(), duration = session->options->duration;
    const uint64_t end = duration ? start + duration : UINT64_MAX;
    session->tasks.random = start;
    session->next_round = UINT64_MAX;
    /* A running process's first scan only sets the times that later ones count from. */
    session->next_scan =
        start + (session->tracer->command
                     ? pk_random_next(&session->tasks.random) % session->tasks.period
                     : 0);
    for (;;) {
        PK_TRY(serve_stops(session));
        const uint64_t now = pk_now();
        if (session->tracer->command_has_ended || session->signals->asks_to_stop || now >= end)
            return NULL;
        if (now >= session->next_scan && !session->is_in_round) {
            if (!session->tracer->command && have_targets_ended(session))
                return NULL;
            PK_TRY(scan(session, now));
        }
        if (now >= time_of_next_step(session))
            PK_TRY(continue_round(session));
        wait_for_work(session, end);
    }
}

static void wait_for_command(struct pk_signals *signals, struct pk_tracer *tracer) {
    for (pk_tracer_release_all(tracer);
         tracer->command && !tracer->command_has_ended && !signals->front_is_gone;
         pk_tracer_release_all(tracer))
        sleep_until(signals, tracer, pk_now() + PK_SECOND);
}

static void attend_to_duties(struct pk_signals *signals, struct pk_tracer *tracer,
                             uint64_t deadline) {
    for (pk_tracer_release_all(tracer); pk_tracer_has_duties(tracer) && pk_now() < deadline;
         pk_tracer_release_all(tracer))
        sleep_until(signals, tracer, pk_min(deadline, pk_now() + PK_SECOND));
}

/* The kernel lets followed threads go when we exit, without waking them. */
void pk_record_leave(struct pk_signals *signals, struct pk_tracer *tracer, int status) {
    attend_to_duties(signals, tracer, pk_now() + TIME_TO_LEAVE);
    if (pk_tracer_has_duties(tracer)) {
        /* Whoever reads our output, or a pipe that we have inherited, is waiting for its end. */
        closefrom(0);
        pk_signals_dismiss_front(signals, status);
        attend_to_duties(signals, tracer, UINT64_MAX);
    }
    pk_tracer_deinit(tracer);
}

static struct pk_error *find_process(struct session *session, pid_t id) {
    const struct pk_str status = pk_proc_read(&session->tasks.text, "/proc/%d/status", id);
    uint64_t process;
    if (!pk_parse_decimal(pk_proc_field(status, "Tgid:"), &process))
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "`pgrep NAME` finds a process's ID",
                            "there is no process %d", id);
    PK_TRY(pk_vector_push(&session->targets, (pid_t)process));
    return pk_permission_check(id);
}

static struct pk_error *start_target(struct session *session) {
    const struct pk_record_options *const options = session->options;
    for (size_t i = 0; i < options->process_count; i++)
        PK_TRY(find_process(session, (pid_t)options->processes[i]));
    if (!options->command)
        return NULL;
    PK_TRY(pk_vector_extend(&session->targets, 1));
    const bool is_output_taken =
        !strcmp(options->output, "-") || !strcmp(options->output, "/dev/stdout");
    PK_TRY(pk_launch(options->command, session->signals, is_output_taken, session->targets.items));
    session->tracer->command = session->targets.items[0];
    return NULL;
}

static struct pk_error *record_target(struct session *session) {
    /* Only now, as the command must not inherit our signal handling, limits or scheduling. */
    PK_TRY(pk_burst_writer_start(&session->writer));
    PK_TRY(pk_sampler_start(&session->sampler));
    pk_aim_init(&session->aim, &session->tasks);
    for (size_t i = 0; i < session->targets.count; i++)
        PK_TRY(pk_tasks_add(&session->tasks, session->targets.items[i], !session->tracer->command));
    PK_TRY(record_until_end(session));
    return pk_sampler_finish(&session->sampler);
}

/* Followed threads may stop at any time, and must not wait for a slow reader of the output. */
static struct pk_error *complete_file(struct session *session, struct pk_record_result *result) {
    while (session->tracer->holds.count && !pk_spool_drain(&session->writer.spool)) {
        pk_tracer_release_all(session->tracer);
        sleep_until(session->signals, session->tracer, pk_now() + PK_MILLISECOND);
    }
    pk_tracer_release_all(session->tracer);
    PK_TRY(pk_burst_writer_commit(&session->writer));
    const char *const busiest_file = pk_burst_writer_busiest_file(&session->writer);
    result->samples = session->writer.samples;
    result->branches = session->writer.branches;
    result->busiest_file = busiest_file ? strdup(busiest_file) : NULL;
    return NULL;
}

struct pk_error *pk_record(const struct pk_record_options *options, struct pk_signals *signals,
                           struct pk_tracer *tracer, struct pk_record_result *result) {
    *result = (struct pk_record_result){0};
    PK_TRY(pk_arch_check());
    PK_CLEANUP(session_deinit)
    struct session session = {
        .options = options,
        .signals = signals,
        .tracer = tracer,
        .tasks = {PK_SECOND / options->frequency, .on_break = serve_stops, .context = &session},
        .sampler = {options, result, &session.tasks, tracer, &session.writer},
    };
    PK_TRY(pk_sampler_init(&session.sampler));
    PK_TRY(pk_burst_writer_open(&session.writer, options));
    PK_TRY(start_target(&session));
    struct pk_error *error = record_target(&session);
    pk_aim_deinit(&session.aim);
    if (!error)
        error = complete_file(&session, result);
    wait_for_command(signals, tracer);
    result->command_status = tracer->command_status;
    return error;
}
