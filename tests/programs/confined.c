/*
 * Situations in which tracing is not permitted.
 *
 *     confined seccomp COMMAND...      runs the command with ptrace() forbidden
 *     confined powerless COMMAND...    runs it without root's right to trace anything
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

static int forbid_ptrace(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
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
    if (strcmp(argv[1], "powerless") == 0)
        prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE);
    else if (forbid_ptrace())
        return 2;
    return execv(argv[2], argv + 2);
}
