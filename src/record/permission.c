#include "record/permission.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/number.h"
#include "record/proc.h"

static uint64_t number_in(struct pk_str status, const char *label) {
    uint64_t number = 0;
    pk_parse_decimal(pk_proc_field(status, label), &number);
    return number;
}

static struct pk_error *refusal(pid_t thread, const char *cause, const char *remedy) {
    return pk_error_new(PK_ERROR_SYSTEM, PK_NOWHERE, remedy, "cannot trace process %d: %s", thread,
                        cause);
}

/* Unlike tracing, this is refused only for the process's own privileges: not by Yama or seccomp. */
static bool guards_itself(pid_t thread) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/exe", thread);
    return readlink(path, &(char){0}, 1) < 0 && errno == EACCES;
}

/* Reading memory follows the rules of tracing. The address is unmapped, so EFAULT means yes. */
static bool may_read(pid_t process) {
    const struct iovec ours = {&(char){0}, 1}, theirs = {NULL, 1};
    return process_vm_readv(process, &ours, 1, &theirs, 1, 0) >= 0 || errno == EFAULT;
}

/* Asked about ourselves, the kernel refuses neither call unless a filter says so. */
static bool calls_are_filtered(void) {
    return !may_read(getpid()) ||
           (ptrace(PTRACE_INTERRUPT, getpid(), NULL, NULL) != 0 && errno != ESRCH);
}

static struct pk_error *explain_by_system(pid_t thread, int errno_value) {
    PK_AUTO_FREE struct pk_proc_text buffer = {0};
    const uint64_t yama =
        number_in(pk_proc_read(&buffer, "/proc/sys/kernel/yama/ptrace_scope"), "");
    if (yama >= 3)
        return refusal(thread, "kernel.yama.ptrace_scope is 3, which forbids all tracing",
                       "set it to 1 in /etc/sysctl.d, and reboot");
    if (yama == 2 && geteuid() != 0)
        return refusal(thread, "kernel.yama.ptrace_scope is 2, which lets only root trace",
                       "run `sudo sysctl kernel.yama.ptrace_scope=1`, or record as root");
    if (yama == 1 && geteuid() != 0)
        return refusal(thread, "kernel.yama.ptrace_scope is 1, which allows only descendants",
                       "start the program under `profkit record`, or run `sudo sysctl "
                       "kernel.yama.ptrace_scope=0`");
    return refusal(thread, strerror(errno_value),
                   "check for an SELinux (deny_ptrace) or AppArmor rule; in a container, add the "
                   "capability SYS_PTRACE");
}

struct pk_error *pk_permission_explain(pid_t thread, int errno_value) {
    PK_AUTO_FREE struct pk_proc_text buffer = {0};
    const struct pk_str status = pk_proc_read(&buffer, "/proc/%d/status", thread);
    /* A thread has no memory once it has begun to exit. */
    if (errno_value == ESRCH || !pk_proc_field(status, "VmSize:").size)
        return NULL;
    const uint64_t tracer = number_in(status, "TracerPid:");
    if (tracer == (uint64_t)getpid()) /* We hold it under the ID that it had before an exec. */
        return NULL;
    if (tracer)
        return pk_error_new(PK_ERROR_SYSTEM, PK_NOWHERE, "end that debugger or tracer first",
                            "cannot trace process %d: process %d traces it already", thread,
                            (int)tracer);
    if (geteuid() != 0 && number_in(status, "Uid:") != geteuid())
        return refusal(thread, "it belongs to another user", "record as that user, or as root");
    /* Root is refused only if it lacks the capability, as in most containers. */
    if (geteuid() == 0 && number_in(status, "Uid:") != 0 && guards_itself(thread))
        return refusal(thread, "it has dropped root, and the recorder lacks CAP_SYS_PTRACE",
                       "in a container, add it with --cap-add=SYS_PTRACE; or start the program and "
                       "the recorder as the user that it changes to");
    if (guards_itself(thread))
        return refusal(thread, "it is set-user-ID, has capabilities or has cleared PR_SET_DUMPABLE",
                       "record as root with CAP_SYS_PTRACE, or record a copy of the program "
                       "without those privileges");
    return explain_by_system(thread, errno_value);
}

static struct pk_error *check_kernel(void) {
    static const char *const needs[][2] = {
        {"/proc/thread-self/schedstat", "CONFIG_SCHED_INFO"},
        {"/proc/thread-self/children", "CONFIG_PROC_CHILDREN"},
    };
    for (size_t i = 0; i < PK_COUNT_OF(needs); i++)
        if (access(needs[i][0], R_OK) != 0)
            return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(needs[i][0]),
                                "mount /proc, and use a distribution's kernel",
                                "missing; recording needs a Linux kernel with %s", needs[i][1]);
    return NULL;
}

struct pk_error *pk_permission_check(pid_t process) {
    PK_TRY(check_kernel());
    if (calls_are_filtered())
        return refusal(process, "a sandbox or seccomp filter forbids it",
                       "allow ptrace and process_vm_readv; for Docker, add --cap-add=SYS_PTRACE");
    if (!may_read(process))
        return pk_permission_explain(process, errno);
    PK_AUTO_FREE struct pk_proc_text buffer = {0};
    if (number_in(pk_proc_read(&buffer, "/proc/%d/status", process), "TracerPid:"))
        return pk_permission_explain(process, EPERM);
    return NULL;
}

bool pk_hardware_records_branches(void) {
    struct perf_event_attr event = {
        .type = PERF_TYPE_HARDWARE,
        .size = PERF_ATTR_SIZE_VER2,
        .config = PERF_COUNT_HW_CPU_CYCLES,
        .sample_period = 1000000,
        .sample_type = PERF_SAMPLE_BRANCH_STACK,
        .branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    /* A sandbox may kill for the attempt, so ask only where the hardware claims the feature. */
    if (access("/sys/bus/event_source/devices/cpu/caps/branches", F_OK) != 0 &&
        access("/sys/bus/event_source/devices/cpu_core/caps/branches", F_OK) != 0)
        return false;
    const long fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd >= 0 && close((int)fd) == 0;
}
