/* The one way that the library uses threads. */
#ifndef PK_BASE_PARALLEL_H
#define PK_BASE_PARALLEL_H

#include <stddef.h>

#include "base/error.h"

enum { PK_MOST_THREADS = 256 };

/* `requested`, or if that is zero the processors that we may run on; within 1 and `tasks`. */
unsigned pk_thread_count(uint64_t requested, size_t tasks);

/* `worker` is below the thread count, and no two running tasks share it. */
typedef struct pk_error *pk_task_fn(void *context, size_t task, unsigned worker);

/*
 * Runs tasks 0 to `count` - 1, starting them in order, on pk_thread_count(threads, count) threads,
 * the caller's among them. After a failure no more are started, and the error of the lowest failing
 * task is returned: the same one at any thread count.
 */
PK_NODISCARD struct pk_error *pk_parallel_for(uint64_t threads, size_t count, pk_task_fn *run,
                                              void *context);

/* Enough small items to be worth a task, and few enough to stay in a processor's cache. */
enum { PK_BATCH_SIZE = 1024 };

struct pk_batch {
    size_t first, end;
    unsigned worker;
};

static inline size_t pk_batch_count(size_t items) {
    return (items + PK_BATCH_SIZE - 1) / PK_BATCH_SIZE;
}

typedef struct pk_error *pk_batch_fn(void *context, struct pk_batch batch);

/* As pk_parallel_for(), with a task for each batch of `count` items. */
PK_NODISCARD struct pk_error *pk_parallel_batches(uint64_t threads, size_t count, pk_batch_fn *run,
                                                  void *context);

#endif
