/* arch.h for processors that have no runner. Only the check is ever reached. */
#include "record/arch.h"

#ifdef PK_RECORD_NO_ARCH
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct pk_error *pk_arch_check(void) {
    return pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE,
                        "on this processor, record branches in hardware: `perf record -b`, or "
                        "Arm's ETM or SPE",
                        "recording branches in software needs x86-64 Linux");
}

struct pk_error *pk_runner_new(struct pk_runner **runner) { return pk_arch_check(); }

void pk_runner_free(struct pk_runner *runner) {}

enum pk_thread_place pk_runner_load(struct pk_runner *runner, pid_t thread) {
    return PK_IN_FOREIGN_CODE;
}

bool pk_runner_is_after(const struct pk_runner *runner, const struct pk_call_site *call) {
    return false;
}

void pk_runner_walk_stack(const struct pk_runner *runner, struct pk_shadow *shadow,
                          struct pk_burst *burst) {}

void pk_runner_run(struct pk_runner *runner, struct pk_shadow *shadow, struct pk_burst *burst) {}

void pk_runner_continue(struct pk_runner *runner, struct pk_burst *burst) {}

bool pk_system_call_get(pid_t thread, struct pk_system_call *call) { return false; }

void pk_system_call_set(pid_t thread, const struct pk_system_call *call) {}

#endif
