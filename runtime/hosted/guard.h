/*
 * Surviving truncation. Touching a mapped page that its file no longer has raises SIGBUS, and
 * nothing can stop another program from truncating the file. So one module of the process handles
 * that signal: it has the page's module put private memory there, and passes any other SIGBUS on.
 */
#ifndef PK_RUNTIME_GUARD_H
#define PK_RUNTIME_GUARD_H

#include "runtime/hosted/process.h"

/* The value for a member's `handle_bus_error`. */
void pk_rt_handle_bus_error(int number, siginfo_t *info, void *context);

/* These need the process's mutex. A library that has left hands the signal to another member. */
void pk_rt_guard_join(const struct pk_rt_member *member);
void pk_rt_guard_leave(const struct pk_rt_member *member);

#endif
