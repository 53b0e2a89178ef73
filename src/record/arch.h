/*
 * Everything that depends on the processor. x86_64/ implements it; on other processors no_arch.c
 * refuses. A thread named here must be traced by the caller, and stopped.
 */
#ifndef PK_RECORD_ARCH_H
#define PK_RECORD_ARCH_H

#include "record/burst.h"
#include "record/shadow.h"

/* Fails on a processor that we cannot record. */
PK_NODISCARD struct pk_error *pk_arch_check(void);

/*
 * Runs a thread's next instructions on a private copy of its registers and memory. While it exists,
 * a runner handles this process's fault signals, and any other signal that has a handler must be
 * blocked. Any thread may do the running, but only the tracer's can load.
 */
struct pk_runner;

PK_NODISCARD struct pk_error *pk_runner_new(struct pk_runner **runner);

void pk_runner_free(struct pk_runner *runner);
PK_DEFINE_HANDLE_CLEANUP(struct pk_runner, pk_runner_free)

enum pk_thread_place {
    PK_IN_PROGRAM,
    PK_IN_SYSTEM_CALL,
    PK_IN_FAULT,        /* The kernel was finding it a page. */
    PK_IN_FOREIGN_CODE, /* A 32-bit program. */
    PK_GONE,
};

/* Copies the thread's registers. A run can follow in its program, or after a call that is over. */
enum pk_thread_place pk_runner_load(struct pk_runner *runner, pid_t thread);

/* Whether the thread that was loaded has just made that call. */
bool pk_runner_is_after(const struct pk_runner *runner, const struct pk_call_site *call);

/* Fills `burst->frames`. Call it before running. */
void pk_runner_walk_stack(const struct pk_runner *runner, struct pk_shadow *shadow,
                          struct pk_burst *burst);

/* Adds to the branches of `burst`, which is not full, and says how it has ended. */
void pk_runner_run(struct pk_runner *runner, struct pk_shadow *shadow, struct pk_burst *burst);

/* Goes on from the last run, if `burst->can_continue`. */
void pk_runner_continue(struct pk_runner *runner, struct pk_burst *burst);

/* The system call that a stopped thread is entering or leaving. */
struct pk_system_call {
    long number;
    uint64_t arguments[6];
    int64_t result; /* Minus errno on failure. */
    uint64_t return_address;
};

/* False if the thread is in none. */
bool pk_system_call_get(pid_t thread, struct pk_system_call *call);

/* Leaves the thread at the end of `call`, even if it had been stepped back to restart another. */
void pk_system_call_set(pid_t thread, const struct pk_system_call *call);

#endif
