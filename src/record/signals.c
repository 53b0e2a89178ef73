#include "record/signals.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/number.h"
#include "record/clock.h"

/* Real-time signals are taken after the others, so a relay never overtakes its direct twin. */
#define RELAY_SIGNAL SIGRTMIN
#define FRONT_DEATH_SIGNAL (SIGRTMIN + 1)
#define DISMISSAL_SIGNAL (SIGRTMIN + 2)

static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void block_signals(struct pk_signals *signals) {
    const int awaited[] = {
        SIGCHLD, SIGINT, SIGTERM, SIGQUIT, RELAY_SIGNAL, FRONT_DEATH_SIGNAL, DISMISSAL_SIGNAL};
    sigemptyset(&signals->received);
    sigemptyset(&signals->awaited);
    for (size_t i = 0; i < PK_COUNT_OF(awaited); i++)
        sigaddset(&signals->awaited, awaited[i]);
    if (!is_ignored(SIGHUP))
        sigaddset(&signals->awaited, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals->awaited, &signals->original_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->original_child_action);
}

static int relay_until_end(const struct pk_signals *signals, pid_t back) {
    int status = 0;
    while (waitpid(back, &status, WNOHANG) == 0) {
        siginfo_t details;
        const int number = sigwaitinfo(&signals->awaited, &details);
        if (number == DISMISSAL_SIGNAL && details.si_pid == back)
            return details.si_value.sival_int;
        if (number > 0 && number != SIGCHLD)
            sigqueue(back, RELAY_SIGNAL, (union sigval){.sival_int = number});
    }
    return status;
}

/*
 * Neither a signal to the group, such as Ctrl-Z, nor `killall -9 profkit` may halt the back. And
 * with SIGPIPE and SIGXFSZ blocked, a failed write is an error like any other.
 */
static void become_back(struct pk_signals *signals, pid_t front) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    sigaddset(&signals->awaited, SIGIO);
    prctl(PR_SET_NAME, "pk-recorder");
    prctl(PR_SET_PDEATHSIG, FRONT_DEATH_SIGNAL);
    signals->front = front;
    signals->asks_to_stop = signals->front_is_gone = getppid() != front;
}

struct pk_error *pk_signals_split(struct pk_signals *signals, bool *is_front, int *status) {
    *signals = (struct pk_signals){0};
    block_signals(signals);
    const pid_t front = getpid(), back = fork();
    if (back < 0)
        return pk_error_system(errno, NULL, "start the recorder");
    *is_front = back > 0;
    if (*is_front)
        *status = relay_until_end(signals, back);
    else
        become_back(signals, front);
    return NULL;
}

int pk_signals_wait(struct pk_signals *signals, uint64_t deadline) {
    const uint64_t now = pk_now(), left = deadline - pk_min(now, deadline);
    const struct timespec timeout = {(time_t)(left / PK_SECOND), (long)(left % PK_SECOND)};
    siginfo_t details;
    const int number = sigtimedwait(&signals->awaited, &details, &timeout);
    signals->alarm = number == SIGIO ? details.si_fd : -1;
    if (number < 0 || number == SIGCHLD || number == SIGIO)
        return 0;
    signals->asks_to_stop = true;
    if (number == FRONT_DEATH_SIGNAL) {
        signals->front_is_gone = true;
    } else if (number != RELAY_SIGNAL) {
        sigaddset(&signals->received, number);
    } else if (sigismember(&signals->received, details.si_value.sival_int) == 1) {
        sigdelset(&signals->received, details.si_value.sival_int);
    } else {
        return details.si_value.sival_int;
    }
    return 0;
}

void pk_signals_dismiss_front(const struct pk_signals *signals, int status) {
    if (getppid() == signals->front)
        sigqueue(signals->front, DISMISSAL_SIGNAL, (union sigval){.sival_int = status});
}

void pk_signals_restore(const struct pk_signals *signals) {
    sigaction(SIGCHLD, &signals->original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}
