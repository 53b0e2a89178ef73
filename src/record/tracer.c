#include "record/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/number.h"
#include "record/interrupted.h"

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

int pk_tracer_stop(struct pk_tracer *tracer, struct pk_task_id task) {
    if (find_hold(tracer, task.thread))
        return EBUSY;
    struct pk_error *const error = pk_vector_reserve(&tracer->holds, 1);
    if (error) {
        pk_error_free(error);
        return ENOMEM;
    }
    /* An exec can change the thread's ID, and only its event tells the old one. */
    const uintptr_t options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC;
    if (ptrace(PTRACE_SEIZE, task.thread, NULL, (void *)options) != 0)
        return errno;
    tracer->holds.items[tracer->holds.count++] = (struct pk_hold){task, PK_HOLD_STOPPING};
    request(PTRACE_INTERRUPT, task.thread, 0);
    return 0;
}

static void detach(struct pk_tracer *tracer, pid_t thread, int signal_number) {
    request(PTRACE_DETACH, thread, (uintptr_t)signal_number);
    forget(tracer, thread);
}

/* Lets the thread go as far as the point where the kernel decides whether to restart its call. */
static void stop_again(struct pk_hold *hold) {
    hold->state = PK_HOLD_RESTOPPING;
    request(PTRACE_INTERRUPT, hold->task.thread, 0);
    request(PTRACE_CONT, hold->task.thread, 0);
}

void pk_tracer_release(struct pk_tracer *tracer, pid_t thread) {
    struct pk_hold *const hold = find_hold(tracer, thread);
    struct pk_system_call call, remainder;
    if (pk_system_call_get(thread, &call)) {
        if (pk_call_failed_by_stop(&call)) {
            call.result = PK_RESTART_UNLESS_HANDLED;
            pk_system_call_set(thread, &call);
        } else if (hold && !tracer->is_giving_up && pk_call_remainder(thread, &call, &remainder)) {
            hold->state = PK_HOLD_ENTERING;
            hold->call = call;
            remainder.result = PK_RESTART_UNLESS_HANDLED;
            pk_system_call_set(thread, &remainder);
            request(PTRACE_SYSCALL, thread, 0);
            return;
        }
    }
    detach(tracer, thread, 0);
}

/* Adds what the remainder has done to the thread's own call. */
static void end_transfer(struct pk_tracer *tracer, struct pk_hold *hold) {
    struct pk_system_call remainder = {0};
    pk_system_call_get(hold->task.thread, &remainder);
    if (remainder.result > 0)
        hold->call.result += remainder.result;
    pk_system_call_set(hold->task.thread, &hold->call);
    if (remainder.result > 0 || pk_result_is_interruption(remainder.result))
        stop_again(hold);
    else
        detach(tracer, hold->task.thread, 0);
}

static bool is_in_mask(struct pk_str status, const char *label, int signal_number) {
    uint64_t mask;
    return pk_parse_digits(pk_proc_field(status, label), 16, &mask) &&
           mask >> (signal_number - 1) & 1;
}

/* The kernel discards such a signal, unless the thread is traced. */
static bool is_ignored(struct pk_tracer *tracer, pid_t thread, int number) {
    const struct pk_str status = pk_proc_read(&tracer->text, AT_FDCWD, "/proc/%d/status", thread);
    const bool by_default =
        number == SIGCHLD || number == SIGWINCH || number == SIGURG || number == SIGCONT;
    return is_in_mask(status, "SigIgn:", number) ||
           (by_default && !is_in_mask(status, "SigCgt:", number));
}

/* Returns whether this is the stop that pk_tracer_stop() asked for. */
static bool handle_stop(struct pk_tracer *tracer, struct pk_hold *hold, int status) {
    const pid_t thread = hold->task.thread;
    if (status == SYSTEM_CALL_STOP && hold->state == PK_HOLD_ENTERING) {
        hold->state = PK_HOLD_TRANSFERRING;
        if (tracer->is_giving_up)
            request(PTRACE_INTERRUPT, thread, 0);
        request(PTRACE_SYSCALL, thread, 0);
        return false;
    }
    if (status == SYSTEM_CALL_STOP) {
        end_transfer(tracer, hold);
        return false;
    }
    if (hold->state == PK_HOLD_ENTERING)
        pk_system_call_set(thread, &hold->call);

    const bool is_signal = status >> 8 == 0;
    if (status == REQUESTED_STOP && hold->state == PK_HOLD_STOPPING)
        return true;
    if (status == REQUESTED_STOP || (is_signal && is_ignored(tracer, thread, status)))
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

bool pk_tracer_next(struct pk_tracer *tracer, struct pk_task_id *stopped) {
    for (;;) {
        /* A stop is not consumed, so that its signal is still delivered if we die now. */
        siginfo_t event = {0};
        if (waitid(P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || !event.si_pid)
            return false;
        struct pk_hold *const hold = find_hold(tracer, event.si_pid);
        if (event.si_code != CLD_TRAPPED) {
            handle_end(tracer, event.si_pid);
        } else if (event.si_status >> 8 == PTRACE_EVENT_EXEC) {
            /* Here the kernel accepts no request until the stop has been consumed. */
            waitid(P_PID, (id_t)event.si_pid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
            handle_exec(tracer, event.si_pid);
        } else if (!hold) {
            detach(tracer, event.si_pid, event.si_status >> 8 ? 0 : event.si_status);
        } else if (handle_stop(tracer, hold, event.si_status)) {
            *stopped = hold->task;
            return true;
        }
    }
}

void pk_tracer_give_up(struct pk_tracer *tracer) {
    tracer->is_giving_up = true;
    for (size_t i = 0; i < tracer->holds.count; i++)
        request(PTRACE_INTERRUPT, tracer->holds.items[i].task.thread, 0);
}

void pk_tracer_deinit(struct pk_tracer *tracer) {
    pk_vector_deinit(&tracer->holds);
    pk_vector_deinit(&tracer->text);
}
