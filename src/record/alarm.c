#include "record/alarm.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_event(pid_t thread, uint64_t interval) {
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER0,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = interval,
        .disabled = !interval,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return (int)syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* A seccomp filter may kill for the attempt, so a child makes it first. */
static bool survives_asking(void) {
    if (prctl(PR_GET_SECCOMP) == 0)
        return true;
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        _exit(open_event(0, 0) < 0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* The first event on a machine takes milliseconds to open, and this one keeps the others quick. */
int pk_alarms_open(void) { return survives_asking() ? open_event(0, 0) : -1; }

int pk_alarm_set(pid_t thread, uint64_t interval) {
    const int fd = open_event(thread, interval);
    /* Only with F_SETSIG does the signal name its descriptor. */
    if (fd < 0 || (fcntl(fd, F_SETOWN, getpid()) == 0 && fcntl(fd, F_SETSIG, SIGIO) == 0 &&
                   fcntl(fd, F_SETFL, O_ASYNC) == 0))
        return fd;
    close(fd);
    return -1;
}
