/*
 * The recorder's own signals. It runs as two processes. The front is the one that the user started:
 * it only passes signals on. The back does the work. So killing or stopping the recorder never
 * catches it with a thread in hand. It also tells two cases apart: a signal to the whole group,
 * such as Ctrl-C, reaches the back and the command too, while one sent to the front alone is still
 * owed to the command.
 */
#ifndef PK_RECORD_SIGNALS_H
#define PK_RECORD_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

struct pk_signals {
    sigset_t awaited;
    sigset_t received; /* Directly, and not yet from the front. */
    sigset_t original_mask;
    struct sigaction original_child_action;
    pid_t front;
    bool asks_to_stop;
    bool front_is_gone;
    int alarm; /* The descriptor that raised SIGIO during the last wait, or -1. */
};

/*
 * Forks. Returns at once in the back. In the front, it returns when the back has ended or
 * dismissed it, with `*is_front` set and a wait status.
 */
PK_NODISCARD struct pk_error *pk_signals_split(struct pk_signals *signals, bool *is_front,
                                               int *status);

/* Sleeps until a signal, SIGCHLD included, or `deadline`. Returns one owed to the command, or 0. */
int pk_signals_wait(struct pk_signals *signals, uint64_t deadline);

/* Has the front end as a child with this wait status would, though the back has more to do. */
void pk_signals_dismiss_front(const struct pk_signals *signals, int status);

/* Undoes our changes, in a child that is about to become the command. */
void pk_signals_restore(const struct pk_signals *signals);

#endif
