#include "record/seat.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * A stopped thread waits for as long as we do, so we take a higher priority where that is allowed.
 * And since Linux 6.12, any task that asks for shorter slices than the running one preempts it.
 */
static void ask_to_run_promptly(void) {
    enum { ADVANTAGE = 15 };
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) - ADVANTAGE);
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } wish = {0};
    if (syscall(SYS_sched_getattr, 0, &wish, sizeof wish, 0) != 0 || !wish.slice)
        return;
    wish.slice -= wish.slice / 8;
    syscall(SYS_sched_setattr, 0, &wish, 0);
}

void pk_seat_init(struct pk_seat *seat) {
    const int policy = sched_getscheduler(0);
    *seat = (struct pk_seat){.processor = -1,
                             .is_real_time = policy == SCHED_FIFO || policy == SCHED_RR};
    sched_getaffinity(0, sizeof seat->allowed, &seat->allowed);
    /* With slack, our timers would fire together with the target's. */
    prctl(PR_SET_TIMERSLACK, 1);
    if (policy == SCHED_OTHER)
        ask_to_run_promptly();
}

bool pk_seat_can_join(const struct pk_seat *seat, const struct pk_thread *thread) {
    return thread->processor < CPU_SETSIZE &&
           CPU_ISSET((size_t)thread->processor, &seat->allowed) &&
           (seat->is_real_time || !thread->is_real_time);
}

void pk_seat_take(struct pk_seat *seat, int processor) {
    if (processor == seat->processor)
        return;
    cpu_set_t wanted = seat->allowed;
    if (processor >= 0) {
        CPU_ZERO(&wanted);
        CPU_SET((size_t)processor, &wanted);
    }
    if (sched_setaffinity(0, sizeof wanted, &wanted) == 0)
        seat->processor = processor;
    else if (processor >= 0)
        CPU_CLR((size_t)processor, &seat->allowed);
}
