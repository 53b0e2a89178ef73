#include "base/pipeline.h"

#include <pthread.h>
#include <stdbool.h>

#include "base/memory.h"

struct pipeline {
    pk_task_fn *prepare;
    pk_finishing_fn *finish;
    void *context;
    pthread_mutex_t lock;
    /* Under the lock. A task that is being finished is no longer ready, which holds up the rest. */
    bool *is_ready;
    size_t turn;
    struct pk_error *unfinished;
};

static struct pk_error *run_task(void *context, size_t task, unsigned worker) {
    struct pipeline *const line = context;
    PK_TRY(line->prepare(line->context, task, worker));
    pthread_mutex_lock(&line->lock);
    line->is_ready[task] = true;
    while (!line->unfinished && line->is_ready[line->turn]) {
        const size_t turn = line->turn;
        line->is_ready[turn] = false;
        pthread_mutex_unlock(&line->lock);
        struct pk_error *const error = line->finish(line->context, turn);
        pthread_mutex_lock(&line->lock);
        line->unfinished = error;
        line->turn++;
    }
    const bool has_failed = line->unfinished;
    pthread_mutex_unlock(&line->lock);
    /* Any error stops the threads. This one costs nothing, and is replaced. */
    return has_failed ? pk_error_no_memory() : NULL;
}

struct pk_error *pk_pipeline(uint64_t threads, size_t count, pk_task_fn *prepare,
                             pk_finishing_fn *finish, void *context) {
    PK_AUTO_FREE bool *is_ready = NULL;
    PK_TRY(pk_allocate(&is_ready, count + 1));
    struct pipeline line = {prepare, finish, context, PTHREAD_MUTEX_INITIALIZER, is_ready};
    struct pk_error *const unprepared = pk_parallel_for(threads, count, run_task, &line);
    if (!line.unfinished)
        return unprepared;
    pk_error_free(unprepared);
    return line.unfinished;
}
