#include "runtime/hosted/guard.h"

#include <errno.h>

#include "runtime/hosted/notes.h"

static void pass_on(const struct sigaction *previous, siginfo_t *info, void *context) {
    const bool was_sent = info->si_code <= 0;
    if (previous->sa_handler == SIG_IGN && was_sent)
        return;
    if (previous->sa_handler == SIG_DFL || previous->sa_handler == SIG_IGN) {
        /* A fault comes again by itself once the handler returns. */
        sigaction(SIGBUS, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (was_sent || info->si_code == BUS_MCEERR_AO)
            raise(SIGBUS);
    } else if (previous->sa_flags & SA_SIGINFO) {
        previous->sa_sigaction(SIGBUS, info, context);
    } else {
        previous->sa_handler(SIGBUS);
    }
}

void pk_rt_handle_bus_error(int number, siginfo_t *info, void *context) {
    (void)number;
    const int saved_errno = errno;
    const struct pk_rt_member *member =
        info->si_code == BUS_ADRERR ? pk_rt_process()->members : NULL;
    while (member && !member->rescue(info->si_addr))
        member = member->next;
    errno = saved_errno;
    if (!member)
        pass_on(&pk_rt_process()->before_guard, info, context);
}

static void install(const struct pk_rt_member *member, struct sigaction *previous) {
    const struct sigaction action = {.sa_sigaction = member->handle_bus_error,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigaction(SIGBUS, &action, previous);
    pk_rt_process()->guard = member;
}

/* The program may have put a handler of its own in its place. */
static bool is_installed(const struct pk_rt_member *member) {
    struct sigaction present;
    return sigaction(SIGBUS, NULL, &present) == 0 &&
           present.sa_sigaction == member->handle_bus_error;
}

void pk_rt_guard_join(const struct pk_rt_member *member) {
    struct pk_rt_process *const process = pk_rt_process();
    if (!process->guard)
        install(member, &process->before_guard);
    /* The program is never unloaded, so with it in charge nothing need be done at exit. */
    else if (pk_rt_module_is_program() && is_installed(process->guard))
        install(member, NULL);
}

void pk_rt_guard_leave(const struct pk_rt_member *member) {
    struct pk_rt_process *const process = pk_rt_process();
    if (process->guard != member || pk_rt_module_is_program())
        return;
    process->guard = NULL;
    if (is_installed(member) && process->members)
        install(process->members, NULL);
    else if (is_installed(member))
        sigaction(SIGBUS, &process->before_guard, NULL);
}
