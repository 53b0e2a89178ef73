/* Where x86-64 Linux keeps a system call's number, arguments and result. */
#include <sys/ptrace.h>
#include <sys/user.h>

#include "record/arch.h"
#include "record/x86_64/machine.h"

enum { SYSCALL_SIZE = 2, SYSCALL_OPCODE = 0x050f, WORD_SIZE = sizeof(long) };

/* Reads whole aligned words, since the page beside the instruction may not be mapped. */
static uint8_t code_byte(pid_t thread, uint64_t address) {
    const uint64_t offset = address % WORD_SIZE;
    const long word = ptrace(PTRACE_PEEKTEXT, thread, (void *)(uintptr_t)(address - offset), NULL);
    return (uint8_t)((unsigned long)word >> (8 * offset));
}

static bool is_syscall_at(pid_t thread, uint64_t address) {
    return (code_byte(thread, address) | code_byte(thread, address + 1) << 8) == SYSCALL_OPCODE;
}

/*
 * The kernel keeps a call's number after it has stepped back to restart the call, and after it has
 * entered a signal handler. It also keeps that of an `int 0x80`, whose numbers mean other calls.
 * Only the code tells these from a thread that is in the call. A thread that has been stepped back
 * has the number in rax, which would pass for a count of bytes.
 */
static bool is_in_call(pid_t thread, const struct user_regs_struct *r) {
    return (int64_t)r->orig_rax >= 0 && r->cs == CODE_SEGMENT_64 &&
           is_syscall_at(thread, r->rip - SYSCALL_SIZE) &&
           !(r->rax == r->orig_rax && is_syscall_at(thread, r->rip));
}

bool pk_system_call_get(pid_t thread, struct pk_system_call *call) {
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &r) != 0 || !is_in_call(thread, &r))
        return false;
    *call = (struct pk_system_call){
        (long)r.orig_rax, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}, (int64_t)r.rax, r.rip};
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
    r.rip = call->return_address;
    ptrace(PTRACE_SETREGS, thread, NULL, &r);
}
