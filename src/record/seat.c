#include "record/seat.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/clock.h"

/* Since Linux 6.12, a task that asks for shorter slices than the running one preempts it. */
static void ask_for_short_slices(void) {
    enum { SLICE = 600 * PK_MICROSECOND };
    const struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } wish = {sizeof wish, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0), .runtime = SLICE};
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
        ask_for_short_slices();
}

bool pk_seat_can_join(const struct pk_seat *seat, const struct pk_thread *thread) {
    return thread->processor < CPU_SETSIZE && CPU_ISSET((size_t)thread->processor, &seat->allowed) &&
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
