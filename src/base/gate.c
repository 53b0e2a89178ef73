#include "base/gate.h"

void pk_gate_enter(struct pk_gate *gate, size_t task, bool is_alone) {
    pthread_mutex_lock(&gate->lock);
    while (gate->turn != task || (is_alone && gate->inside))
        pthread_cond_wait(&gate->has_changed, &gate->lock);
    gate->inside++;
    gate->turn += !is_alone;
    pthread_mutex_unlock(&gate->lock);
    pthread_cond_broadcast(&gate->has_changed);
}

void pk_gate_leave(struct pk_gate *gate, bool was_alone) {
    pthread_mutex_lock(&gate->lock);
    gate->turn += was_alone;
    const bool is_empty = !--gate->inside;
    pthread_mutex_unlock(&gate->lock);
    if (is_empty)
        pthread_cond_broadcast(&gate->has_changed);
}
