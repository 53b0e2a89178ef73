/*
 * Situations in which tracing or perf events are not permitted.
 *
 *     confined seccomp COMMAND...      runs the command with ptrace() forbidden
 *     confined powerless COMMAND...    runs it without root's capabilities
 *     confined no-perf COMMAND...      runs it with perf events forbidden, as containers do
 *     confined fatal-perf COMMAND...   the same, but asking for one kills the process
 *     confined traced                  has its parent trace it, says so, and waits
 */
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

static int forbid(unsigned call, unsigned verdict) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int argc, char **argv) {
    if (strcmp(argv[1], "traced") == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        puts("ready");
        fflush(stdout);
        return pause();
    }
    int failure = 0;
    if (strcmp(argv[1], "powerless") == 0)
        for (int capability = 0; capability <= CAP_LAST_CAP; capability++)
            prctl(PR_CAPBSET_DROP, capability);
    else if (strcmp(argv[1], "no-perf") == 0)
        failure = forbid(SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM);
    else if (strcmp(argv[1], "fatal-perf") == 0)
        failure = forbid(SYS_perf_event_open, SECCOMP_RET_KILL_PROCESS);
    else
        failure = forbid(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM);
    return failure ? 2 : execvp(argv[2], argv + 2);
}
