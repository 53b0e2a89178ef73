/*
 * Work that may have to wait for the target. Reading a page can wait for a pager, such as a FUSE
 * daemon or the reader of a userfaultfd, and no signal ends that. If we trace the pager, or a
 * thread whose lock it needs, it is waiting for us in turn. So such work is done on another thread,
 * while the tracer's stays free.
 */
#ifndef PK_RECORD_ERRAND_H
#define PK_RECORD_ERRAND_H

#include "record/tracer.h"

struct pk_errand {
    void (*run)(void *context); /* It must not use the tracer. */
    void *context;
    bool has_siblings; /* The thread's process has others. */
};

/*
 * Runs the errand while `thread` is stopped. If that takes too long, releases the thread and all
 * others that stop, waits for the errand, and returns false.
 */
bool pk_errand_run(struct pk_errand errand, struct pk_tracer *tracer, pid_t thread);

#endif
