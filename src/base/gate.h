/*
 * Lets the tasks of a pk_parallel_for() in by their numbers: most side by side, but some alone.
 * Every task that starts must pass through.
 */
#ifndef PK_BASE_GATE_H
#define PK_BASE_GATE_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct pk_gate {
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    size_t turn, inside;
};

#define PK_GATE_INITIALIZER {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}

void pk_gate_enter(struct pk_gate *gate, size_t task, bool is_alone);
void pk_gate_leave(struct pk_gate *gate, bool was_alone);

#endif
