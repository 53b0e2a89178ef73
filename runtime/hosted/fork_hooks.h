/*
 * The handlers that libc calls around a fork. One module, the keeper, acts for all, and holds the
 * process's mutex meanwhile. It is the one that joined first, so that the handlers of the program
 * and of later libraries run outside its own, and may call the runtime.
 */
#ifndef PK_RUNTIME_FORK_HOOKS_H
#define PK_RUNTIME_FORK_HOOKS_H

#include "runtime/hosted/process.h"

/* Before the module joins, and without the process's mutex. */
void pk_rt_fork_hooks_register(struct pk_rt_member *member);

/* Takes the process's mutex. If a fork has left this very thread holding it, that is ended first.
 */
void pk_rt_lock_process(void);

#endif
