#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/number.h"

struct parallel_job {
    pk_task_fn *run;
    void *context;
    size_t count;
    atomic_size_t next_task;
};

struct parallel_worker {
    struct parallel_job *job;
    pthread_t thread;
    struct pk_error *error;
    size_t failed_task;
    unsigned number;
};

unsigned pk_thread_count(uint64_t requested, size_t tasks) {
    if (!requested) {
        cpu_set_t allowed;
        requested = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? (uint64_t)CPU_COUNT(&allowed)
                        : PK_MOST_THREADS;
    }
    return (unsigned)pk_max(1, pk_min(pk_min(requested, tasks), PK_MOST_THREADS));
}

static void *work(void *argument) {
    struct parallel_worker *const worker = argument;
    struct parallel_job *const job = worker->job;
    for (size_t task; (task = atomic_fetch_add(&job->next_task, 1)) < job->count;) {
        worker->error = job->run(job->context, task, worker->number);
        if (worker->error) {
            worker->failed_task = task;
            atomic_store(&job->next_task, job->count);
        }
    }
    return NULL;
}

struct pk_error *pk_parallel_for(uint64_t threads, size_t count, pk_task_fn *run, void *context) {
    struct parallel_job job = {.run = run, .context = context, .count = count};
    struct parallel_worker workers[PK_MOST_THREADS];
    const unsigned wanted = pk_thread_count(threads, count);

    /* If the system gives fewer threads than wanted, the others do their share. */
    workers[0] = (struct parallel_worker){.job = &job};
    unsigned started = 1;
    for (; started < wanted; started++) {
        workers[started] = (struct parallel_worker){.job = &job, .number = started};
        if (pthread_create(&workers[started].thread, NULL, work, &workers[started]) != 0)
            break;
    }
    work(&workers[0]);

    struct parallel_worker *first = &workers[0];
    for (unsigned i = 1; i < started; i++) {
        struct parallel_worker *const other = &workers[i];
        pthread_join(other->thread, NULL);
        if (other->error && (!first->error || other->failed_task < first->failed_task)) {
            pk_error_free(first->error);
            first = other;
        } else {
            pk_error_free(other->error);
        }
    }
    return first->error;
}
