/*
 * Taking bursts from stopped threads. Running ahead ends at a system call, so a burst is made of
 * legs: the thread really makes the call, is stopped at its return, and the next leg starts there
 * with what is left of the budget. docs/record.md says why that keeps the counts in proportion.
 */
#ifndef PK_RECORD_SAMPLER_H
#define PK_RECORD_SAMPLER_H

#include "record/pace.h"
#include "record/result.h"
#include "record/tasks.h"
#include "record/tracer.h"
#include "record/writer.h"

/* A burst that is under way. */
struct pk_open_burst {
    struct pk_task_id task;
    bool has_begun; /* False while it waits for the return of a call to begin at. */
    unsigned calls;
    uint64_t spent;             /* Of the budget: work, or branches if their number is set. */
    uint64_t spent_before_tail; /* See `burst.tail`. */
    uint64_t code;              /* Identifies what was mapped where the burst starts. */
    struct pk_burst burst;
};

/* Set the first five in a zeroed one. */
struct pk_sampler {
    const struct pk_record_options *options;
    struct pk_record_result *result;
    struct pk_tasks *tasks;
    struct pk_tracer *tracer;
    struct pk_burst_writer *writer;

    struct pk_runner *runner;
    struct pk_shadow *shadow;
    struct pk_pace *pace;
    PK_VECTOR(struct pk_open_burst *) open_bursts;
    struct pk_open_burst *spare;
    uint64_t stop_time;                   /* When we saw the stop that is being handled. */
    const struct pk_open_burst *last_run; /* Its pages are still in the shadow. */
};

/* Allocates. Do it before the command starts, so that a failure keeps it from running. */
PK_NODISCARD struct pk_error *pk_sampler_init(struct pk_sampler *sampler);

/* Takes over our fault signals, which the command must not inherit. */
PK_NODISCARD struct pk_error *pk_sampler_start(struct pk_sampler *sampler);

/* Does what can be done before the thread is stopped. */
PK_NODISCARD struct pk_error *pk_sampler_prepare(struct pk_sampler *sampler,
                                                 struct pk_task_id task);

/* Lets a stopped thread go on, even if it fails. */
PK_NODISCARD struct pk_error *pk_sampler_handle(struct pk_sampler *sampler,
                                                struct pk_trace_event event);

/* Writes the bursts that are under way, as far as they have come. */
PK_NODISCARD struct pk_error *pk_sampler_finish(struct pk_sampler *sampler);

void pk_sampler_deinit(struct pk_sampler *sampler);

#endif
