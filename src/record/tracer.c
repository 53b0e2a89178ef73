#include "record/tracer.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "record/clock.h"
#include "record/interrupted.h"
#include "record/pending.h"
#include "record/remainder.h"

/* A followed thread that takes longer to reach its call has gone another way. */
enum { TIME_TO_CALL = 20 * PK_MILLISECOND };
enum { SYSTEM_CALL_STOP = SIGTRAP | 0x80, REQUESTED_STOP = SIGTRAP | PTRACE_EVENT_STOP << 8 };

/* A request fails only if the thread has been killed, and then its end is reported next. */
static void request(unsigned what, pid_t thread, uintptr_t data) {
    ptrace(what, thread, NULL, (void *)data);
}

static struct pk_hold *find_hold(const struct pk_tracer *tracer, pid_t thread) {
    for (size_t i = 0; i < tracer->holds.count; i++)
        if (tracer->holds.items[i].task.thread == thread)
            return &tracer->holds.items[i];
    return NULL;
}

static void forget(struct pk_tracer *tracer, pid_t thread) {
    struct pk_hold *const hold = find_hold(tracer, thread);
    if (hold)
        *hold = tracer->holds.items[--tracer->holds.count];
}

/* An exec can change the thread's ID, and only its event tells the old one. */
static int seize(pid_t thread) {
    const uintptr_t options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC;
    return ptrace(PTRACE_SEIZE, thread, NULL, (void *)options) == 0 ? 0 : errno;
}

static void reap_held_threads(int number, siginfo_t *details, void *context) {
    (void)number, (void)context;
    if (details->si_code != SI_TIMER)
        return;
    const struct pk_tracer *const tracer = details->si_value.sival_ptr;
    const int cause = errno;
    for (size_t i = 0; i < tracer->holds.count; i++) {
        const struct pk_task_id task = tracer->holds.items[i].task;
        siginfo_t event = {0};
        if (task.thread != task.process &&
            waitid(P_PID, (id_t)task.thread, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
            event.si_pid && event.si_code != CLD_TRAPPED)
            tracer->holds.items[i].is_reaped = waitpid(task.thread, NULL, __WALL | WNOHANG) > 0;
    }
    errno = cause;
}

/*
 * Seizing waits for an exec in the process to finish, and the exec waits for us to reap the other
 * threads that we hold, which it has killed. A timer breaks that deadlock.
 */
static int seize_beside_others(struct pk_tracer *tracer, pid_t thread) {
    struct sigevent tick = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM, .sigev_value.sival_ptr = tracer};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &tick, &timer) != 0)
        return EBUSY;
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigaction(SIGALRM,
              &(struct sigaction){.sa_sigaction = reap_held_threads, .sa_flags = SA_SIGINFO}, NULL);
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
    const struct timespec interval = {.tv_nsec = 5L * PK_MILLISECOND};
    timer_settime(timer, 0, &(struct itimerspec){interval, interval}, NULL);
    const int failure = seize(thread);
    timer_delete(timer);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    return failure;
}

static bool is_followed(const struct pk_hold *hold) {
    return hold && (hold->state == PK_HOLD_APPROACHING || hold->state == PK_HOLD_CALLING);
}

bool pk_tracer_is_busy_with(const struct pk_tracer *tracer, pid_t thread) {
    const struct pk_hold *const hold = find_hold(tracer, thread);
    return hold && (hold->state != PK_HOLD_APPROACHING || pk_now() < hold->patience);
}

int pk_tracer_stop(struct pk_tracer *tracer, struct pk_task_id task) {
    if (pk_tracer_is_busy_with(tracer, task.thread))
        return EBUSY;
    struct pk_hold *const strayed = find_hold(tracer, task.thread);
    if (strayed) {
        strayed->state = PK_HOLD_STOPPING;
        request(PTRACE_INTERRUPT, task.thread, 0);
        return 0;
    }
    struct pk_error *const error = pk_vector_reserve(&tracer->holds, 1);
    if (error) {
        pk_error_free(error);
        return ENOMEM;
    }
    const int failure =
        tracer->holds.count ? seize_beside_others(tracer, task.thread) : seize(task.thread);
    if (failure)
        return failure;
    if (ptrace(PTRACE_INTERRUPT, task.thread, NULL, NULL) != 0) {
        /* It has just been through exec, and so has become the first thread. */
        task.thread = task.process;
        forget(tracer, task.thread);
        request(PTRACE_INTERRUPT, task.thread, 0);
    }
    tracer->holds.items[tracer->holds.count++] = (struct pk_hold){task, PK_HOLD_STOPPING};
    return 0;
}

/* A thread that has been killed is ours until its end is reported, and an exec may wait for that.
 */
static void detach(struct pk_tracer *tracer, pid_t thread, int signal_number) {
    struct pk_hold *const hold = find_hold(tracer, thread);
    if (ptrace(PTRACE_DETACH, thread, NULL, (void *)(uintptr_t)signal_number) == 0)
        forget(tracer, thread);
    else if (hold)
        hold->state = PK_HOLD_RESTOPPING;
}

/* Lets the thread go as far as the point where the kernel decides whether to restart its call. */
static void stop_again(struct pk_hold *hold) {
    hold->state = PK_HOLD_RESTOPPING;
    request(PTRACE_INTERRUPT, hold->task.thread, 0);
    request(PTRACE_CONT, hold->task.thread, 0);
}

enum pk_call_state pk_tracer_call_state(const struct pk_tracer *tracer, pid_t thread) {
    const struct pk_hold *const hold = find_hold(tracer, thread);
    struct pk_system_call call, remainder;
    if (!hold || !pk_system_call_get(thread, &call) || !pk_call_can_be_followed(call.number) ||
        pk_call_remainder(hold->task, &call, &remainder))
        return PK_CALL_CUT;
    return pk_result_is_interruption(call.result) ? PK_CALL_RESTARTS : PK_CALL_OVER;
}

/* Returns whether the thread has been stopped in a system call, which `call` then describes. */
static bool undo_failure(const struct pk_hold *hold, struct pk_system_call *call) {
    if (hold->state == PK_HOLD_RETURNED || !pk_system_call_get(hold->task.thread, call))
        return false;
    if (pk_call_failed_by_stop(call)) {
        call->result = PK_RESTART_UNLESS_HANDLED;
        pk_system_call_set(hold->task.thread, call);
    }
    return true;
}

static void approach_next_call(struct pk_hold *hold) {
    hold->state = PK_HOLD_APPROACHING;
    hold->call_time = 0;
    hold->patience = pk_now() + TIME_TO_CALL;
    request(PTRACE_SYSCALL, hold->task.thread, 0);
}

void pk_tracer_follow(struct pk_tracer *tracer, pid_t thread) {
    struct pk_hold *const hold = find_hold(tracer, thread);
    undo_failure(hold, &(struct pk_system_call){0});
    approach_next_call(hold);
}

static void let_go(struct pk_tracer *tracer, struct pk_hold *hold) {
    if (hold->debt.calls_left)
        approach_next_call(hold);
    else
        detach(tracer, hold->task.thread, 0);
}

static bool find_remainder(const struct pk_hold *hold, const struct pk_system_call *call,
                           struct pk_system_call *remainder) {
    return pk_call_remainder(hold->task, call, remainder) ||
           (hold->call_time && pk_wait_remainder(call, pk_now() - hold->call_time, remainder));
}

void pk_tracer_release(struct pk_tracer *tracer, pid_t thread) {
    struct pk_hold *const hold = find_hold(tracer, thread);
    struct pk_system_call call, remainder;
    if (!undo_failure(hold, &call) || !find_remainder(hold, &call, &remainder)) {
        let_go(tracer, hold);
        return;
    }
    hold->state = PK_HOLD_ENTERING;
    hold->call = call;
    remainder.result = PK_RESTART_UNLESS_HANDLED;
    pk_system_call_set(thread, &remainder);
    request(PTRACE_SYSCALL, thread, 0);
}

/* Adds what the remainder has done to the thread's own call. */
static void end_transfer(struct pk_tracer *tracer, struct pk_hold *hold) {
    const pid_t thread = hold->task.thread;
    struct pk_system_call remainder = {0};
    pk_system_call_get(thread, &remainder);
    const bool is_unfinished = pk_call_add_remainder(hold->task, &hold->call, &remainder);
    pk_system_call_set(thread, &hold->call);
    hold->own_signal = pk_remainder_own_signal(hold->task, &remainder);
    hold->debt = pk_remainder_debt(&hold->call, &remainder);
    if (hold->own_signal) {
        hold->state = PK_HOLD_LEAVING;
        request(PTRACE_SYSCALL, thread, 0);
    } else if (is_unfinished || pk_result_is_interruption(remainder.result) ||
               (remainder.result > 0 && pk_signal_is_pending(thread))) {
        stop_again(hold);
    } else {
        let_go(tracer, hold);
    }
}

static void end_followed_call(struct pk_hold *hold) {
    const pid_t thread = hold->task.thread;
    struct pk_system_call call;
    const bool is_known = pk_system_call_get(thread, &call);
    if (is_known && pk_debt_pay(&hold->debt, &call))
        pk_system_call_set(thread, &call);
    if (is_known && (pk_result_is_interruption(call.result) || pk_signal_is_pending(thread)))
        stop_again(hold);
    else
        hold->state = PK_HOLD_RETURNED;
}

static void handle_call_stop(struct pk_tracer *tracer, struct pk_hold *hold) {
    const pid_t thread = hold->task.thread;
    struct pk_system_call call = {0};
    switch (hold->state) {
    case PK_HOLD_ENTERING:
        hold->state = PK_HOLD_TRANSFERRING;
        request(PTRACE_SYSCALL, thread, 0);
        break;
    case PK_HOLD_TRANSFERRING:
        end_transfer(tracer, hold);
        break;
    case PK_HOLD_APPROACHING:
        hold->state = PK_HOLD_CALLING;
        hold->call_time = pk_now();
        if (pk_system_call_get(thread, &call) && pk_call_can_be_followed(call.number))
            request(PTRACE_SYSCALL, thread, 0);
        else
            detach(tracer, thread, 0);
        break;
    case PK_HOLD_CALLING:
        end_followed_call(hold);
        break;
    default: /* It has entered a call before the stop that we expected. */
        stop_again(hold);
    }
}

/* Returns whether the thread is left stopped for the caller. */
static bool handle_stop(struct pk_tracer *tracer, struct pk_hold *hold, int status) {
    const pid_t thread = hold->task.thread;
    if (status == SYSTEM_CALL_STOP) {
        handle_call_stop(tracer, hold);
        hold = find_hold(tracer, thread);
        return hold && hold->state == PK_HOLD_RETURNED;
    }
    if (hold->state == PK_HOLD_ENTERING) /* A signal has come before the remainder could begin. */
        pk_system_call_set(thread, &hold->call);
    /* Here the last call is over and whole, or has been set to restart. */
    const bool is_settled = hold->state == PK_HOLD_LEAVING || hold->state == PK_HOLD_APPROACHING;
    const bool is_signal = status >> 8 == 0;
    if (status == REQUESTED_STOP && hold->state == PK_HOLD_STOPPING)
        return true;
    if (hold->state == PK_HOLD_LEAVING && status == hold->own_signal)
        detach(tracer, thread, 0);
    else if (!is_settled && (status == REQUESTED_STOP ||
                             (is_signal && pk_signal_is_ignored(&tracer->text, thread, status))))
        pk_tracer_release(tracer, thread);
    else /* A signal to deliver, or job control, which stays in force. */
        detach(tracer, thread, is_signal ? status : 0);
    return false;
}

static void handle_exec(struct pk_tracer *tracer, pid_t thread) {
    unsigned long former_id = 0;
    request(PTRACE_GETEVENTMSG, thread, (uintptr_t)&former_id);
    forget(tracer, (pid_t)former_id);
    detach(tracer, thread, 0);
}

static void handle_end(struct pk_tracer *tracer, pid_t task) {
    int status = 0;
    waitpid(task, &status, __WALL | WNOHANG);
    forget(tracer, task);
    if (task == tracer->command && !tracer->command_has_ended) {
        tracer->command_has_ended = true;
        tracer->command_status = status;
    }
}

static bool take_reaped(struct pk_tracer *tracer, struct pk_trace_event *event) {
    for (size_t i = 0; i < tracer->holds.count; i++) {
        if (!tracer->holds.items[i].is_reaped)
            continue;
        *event = (struct pk_trace_event){tracer->holds.items[i].task, PK_TRACE_LOST};
        forget(tracer, event->task.thread);
        return true;
    }
    return false;
}

bool pk_tracer_next(struct pk_tracer *tracer, struct pk_trace_event *event) {
    if (take_reaped(tracer, event))
        return true;
    for (;;) {
        /* A stop is not consumed, so that its signal is still delivered if we die now. */
        siginfo_t news = {0};
        if (waitid(P_ALL, 0, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || !news.si_pid)
            return false;
        struct pk_hold *const hold = find_hold(tracer, news.si_pid);
        const bool was_followed = is_followed(hold);
        if (hold)
            *event = (struct pk_trace_event){hold->task, PK_TRACE_LOST};
        if (news.si_code != CLD_TRAPPED) {
            handle_end(tracer, news.si_pid);
        } else if (news.si_status >> 8 == PTRACE_EVENT_EXEC) {
            /* Here the kernel accepts no request until the stop has been consumed. */
            waitid(P_PID, (id_t)news.si_pid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
            handle_exec(tracer, news.si_pid);
        } else if (!hold) {
            const bool is_signal = news.si_status >> 8 == 0 && news.si_status != SYSTEM_CALL_STOP;
            detach(tracer, news.si_pid, is_signal ? news.si_status : 0);
        } else if (handle_stop(tracer, hold, news.si_status)) {
            event->kind = was_followed ? PK_TRACE_RETURNED : PK_TRACE_STOPPED;
            return true;
        }
        if (was_followed && !is_followed(find_hold(tracer, news.si_pid)))
            return true;
    }
}

void pk_tracer_release_all(struct pk_tracer *tracer) {
    for (struct pk_trace_event event; pk_tracer_next(tracer, &event);)
        if (event.kind != PK_TRACE_LOST)
            pk_tracer_release(tracer, event.task.thread);
    pk_tracer_forget_lost(tracer);
}

void pk_tracer_forget_lost(struct pk_tracer *tracer) {
    for (size_t i = tracer->holds.count; i-- > 0;) {
        const pid_t thread = tracer->holds.items[i].task.thread;
        if (thread != tracer->holds.items[i].task.process)
            continue;
        const struct pk_str status = pk_proc_read(&tracer->text, "/proc/%d/status", thread);
        const bool is_gone = !status.data && (errno == ENOENT || errno == ESRCH);
        if (is_gone || pk_str_is(pk_proc_field(status, "State:"), "Z") ||
            pk_str_is(pk_proc_field(status, "TracerPid:"), "0"))
            forget(tracer, thread);
    }
}

bool pk_tracer_has_duties(const struct pk_tracer *tracer) {
    for (size_t i = 0; i < tracer->holds.count; i++)
        if (!is_followed(&tracer->holds.items[i]))
            return true;
    return false;
}

void pk_tracer_deinit(struct pk_tracer *tracer) {
    pk_vector_deinit(&tracer->holds);
    pk_vector_deinit(&tracer->text);
}
