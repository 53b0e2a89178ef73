/* What would become of signals to a thread that we have stopped. */
#ifndef PK_RECORD_PENDING_H
#define PK_RECORD_PENDING_H

#include "record/proc.h"

bool pk_signal_is_blocked(pid_t thread, int number);

/* The kernel discards such a signal, unless the thread is traced. */
bool pk_signal_is_ignored(struct pk_proc_text *text, pid_t thread, int number);

/* A traced thread is woken even by a signal that it ignores, which may have cut its call short. */
bool pk_signal_is_pending(pid_t thread);

#endif
