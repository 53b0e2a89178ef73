#include "record/pending.h"

#include <signal.h>
#include <sys/ptrace.h>

#include "base/number.h"

static bool is_in(uint64_t mask, int number) { return mask >> (number - 1) & 1; }

static uint64_t blocked_signals(pid_t thread) {
    uint64_t blocked = 0;
    ptrace(PTRACE_GETSIGMASK, thread, (void *)sizeof blocked, &blocked);
    return blocked;
}

bool pk_signal_is_blocked(pid_t thread, int number) {
    return is_in(blocked_signals(thread), number);
}

static bool is_listed(struct pk_str status, const char *label, int number) {
    uint64_t mask;
    return pk_parse_digits(pk_proc_field(status, label), 16, &mask) && is_in(mask, number);
}

bool pk_signal_is_ignored(struct pk_proc_text *text, pid_t thread, int number) {
    const struct pk_str status = pk_proc_read(text, "/proc/%d/status", thread);
    const bool by_default =
        number == SIGCHLD || number == SIGWINCH || number == SIGURG || number == SIGCONT;
    return is_listed(status, "SigIgn:", number) ||
           (by_default && !is_listed(status, "SigCgt:", number));
}

static bool is_pending_in(pid_t thread, uint32_t queue) {
    siginfo_t pending[32];
    struct __ptrace_peeksiginfo_args which = {.flags = queue, .nr = PK_COUNT_OF(pending)};
    const long count = ptrace(PTRACE_PEEKSIGINFO, thread, &which, pending);
    const uint64_t blocked = count > 0 ? blocked_signals(thread) : 0;
    for (long i = 0; i < count; i++)
        /* SIGCONT wakes a seized thread even if it is blocked. */
        if (!is_in(blocked, pending[i].si_signo) || pending[i].si_signo == SIGCONT)
            return true;
    return false;
}

bool pk_signal_is_pending(pid_t thread) {
    return is_pending_in(thread, 0) || is_pending_in(thread, PTRACE_PEEKSIGINFO_SHARED);
}
