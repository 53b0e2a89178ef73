#include "record/interrupted.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "record/descriptor.h"

bool pk_call_failed_by_stop(const struct pk_system_call *call) {
    /* close() has released its descriptor even then. */
    return call->result == -EINTR && call->number != SYS_close;
}

bool pk_result_is_interruption(int64_t result) {
    enum { FIRST_RESTART_CODE = -512, LAST_RESTART_CODE = -516 };
    return result == -EINTR || (result <= FIRST_RESTART_CODE && result >= LAST_RESTART_CODE);
}

bool pk_call_resumes_exactly(struct pk_task_id task, const struct pk_system_call *call) {
    switch (call->number) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait: /* A timeout would start again. */
        return (int)call->arguments[3] < 0;
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
        return true;
    case SYS_recvfrom:
    case SYS_recvmsg:
        return !(call->arguments[call->number == SYS_recvmsg ? 2 : 3] & MSG_WAITALL) &&
               pk_descriptor_waits_plainly(task, call->arguments[0]);
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
        return pk_descriptor_waits_plainly(task, call->arguments[0]);
    default:
        return false;
    }
}

bool pk_call_can_be_followed(long number) {
    switch (number) {
#ifdef SYS_fork
    case SYS_fork:
    case SYS_vfork:
#endif
    case SYS_clone:
    case SYS_clone3:
    case SYS_execve:
    case SYS_execveat:
    case SYS_exit:
    case SYS_exit_group:
    case SYS_ptrace:
    case SYS_rt_sigreturn:
        return false;
    default:
        return true;
    }
}

bool pk_call_changes_mappings(long number) {
    return number == SYS_mmap || number == SYS_munmap || number == SYS_mremap ||
           number == SYS_mprotect || number == SYS_pkey_mprotect || number == SYS_shmat ||
           number == SYS_shmdt;
}
