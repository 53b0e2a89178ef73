#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/number.h"

struct parallel_job {
    pk_task_fn *run;
    void *context;
    size_t count;
    unsigned threads;
    atomic_size_t next_task;
};

struct parallel_worker {
    struct parallel_job *job;
    unsigned number;
    pthread_t thread;
    struct pk_error *error; /* Of the lowest task that failed here, or in a worker started here. */
    size_t failed_task;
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

static void keep_lower_failure(struct parallel_worker *worker,
                               const struct parallel_worker *other) {
    if (other->error && (!worker->error || other->failed_task < worker->failed_task)) {
        pk_error_free(worker->error);
        worker->error = other->error;
        worker->failed_task = other->failed_task;
    } else {
        pk_error_free(other->error);
    }
}

/*
 * Starting dozens of threads from one would take longer than a short job does, so each worker
 * starts two more while tasks are left. If the system gives fewer threads, the others do their
 * share.
 */
static void *work(void *argument) {
    struct parallel_worker *const worker = argument;
    struct parallel_job *const job = worker->job;
    struct parallel_worker helpers[2];
    unsigned started = 0;
    for (; started < PK_COUNT_OF(helpers) && job->next_task < job->count; started++) {
        struct parallel_worker *const helper = &helpers[started];
        *helper = (struct parallel_worker){job, (2 * worker->number) + 1 + started};
        if (helper->number >= job->threads || pthread_create(&helper->thread, NULL, work, helper))
            break;
    }
    for (size_t task; (task = atomic_fetch_add(&job->next_task, 1)) < job->count;) {
        worker->error = job->run(job->context, task, worker->number);
        if (worker->error) {
            worker->failed_task = task;
            atomic_store(&job->next_task, job->count);
        }
    }
    for (unsigned i = 0; i < started; i++) {
        pthread_join(helpers[i].thread, NULL);
        keep_lower_failure(worker, &helpers[i]);
    }
    return NULL;
}

struct pk_error *pk_parallel_for(uint64_t threads, size_t count, pk_task_fn *run, void *context) {
    struct parallel_job job = {run, context, count, pk_thread_count(threads, count)};
    struct parallel_worker first = {&job};
    work(&first);
    return first.error;
}

struct batched_job {
    pk_batch_fn *run;
    void *context;
    size_t count;
};

static struct pk_error *run_batch(void *context, size_t task, unsigned worker) {
    const struct batched_job *const job = context;
    const size_t first = task * PK_BATCH_SIZE;
    return job->run(job->context,
                    (struct pk_batch){first, pk_min(first + PK_BATCH_SIZE, job->count), worker});
}

struct pk_error *pk_parallel_batches(uint64_t threads, size_t count, pk_batch_fn *run,
                                     void *context) {
    return pk_parallel_for(threads, pk_batch_count(count), run_batch,
                           &(struct batched_job){run, context, count});
}
