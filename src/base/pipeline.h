/* Tasks in two parts: threads prepare them side by side, and finish them one by one, in order. */
#ifndef PK_BASE_PIPELINE_H
#define PK_BASE_PIPELINE_H

#include "base/parallel.h"

typedef struct pk_error *pk_finishing_fn(void *context, size_t task);

/*
 * As pk_parallel_for(), with the error that one thread would meet first. No thread waits for its
 * turn: a task is finished by whichever is at hand, so any number may lie prepared.
 */
PK_NODISCARD struct pk_error *pk_pipeline(uint64_t threads, size_t count, pk_task_fn *prepare,
                                          pk_finishing_fn *finish, void *context);

#endif
