/* Where x86-64 Linux keeps a system call's number, arguments and result. */
#include <sys/ptrace.h>
#include <sys/user.h>

#include "record/arch.h"
#include "record/x86_64/machine.h"

bool pk_system_call_get(pid_t thread, struct pk_system_call *call) {
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &r) != 0 || (int64_t)r.orig_rax < 0 ||
        r.cs != CODE_SEGMENT_64)
        return false;
    *call = (struct pk_system_call){
        (long)r.orig_rax, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, (int64_t)r.rax};
    return true;
}

void pk_system_call_set(pid_t thread, const struct pk_system_call *call) {
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &r) != 0)
        return;
    r.orig_rax = (uint64_t)call->number;
    r.rdi = call->arguments[0];
    r.rsi = call->arguments[1];
    r.rdx = call->arguments[2];
    r.r10 = call->arguments[3];
    r.r8 = call->arguments[4];
    r.r9 = call->arguments[5];
    r.rax = (uint64_t)call->result;
    ptrace(PTRACE_SETREGS, thread, NULL, &r);
}
