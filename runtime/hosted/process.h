/*
 * What the copies of the runtime in one process share, so that a call in one module reaches them
 * all. They export no symbols. Each has an ELF note that leads to its pointer to the shared state,
 * which the first to start allocates and the last to be unloaded frees.
 */
#ifndef PK_RUNTIME_PROCESS_H
#define PK_RUNTIME_PROCESS_H

#include <pthread.h>

#include "runtime/hosted/handle.h"
#include "runtime/hosted/system.h"

/* Copies from different releases may meet. Any change to these types needs a new note type. */
#define PK_RT_NOTE_TYPE 2

enum pk_rt_request {
    PK_RT_WRITE,
    PK_RT_DUMP,
    PK_RT_RESET,
    PK_RT_TAKE_SHARED_NAME,
    /* The first leaves the module locked, until one of the other three. */
    PK_RT_PREPARE_FORK,
    PK_RT_FORKED_PARENT,
    PK_RT_FORKED_CHILD,
    PK_RT_FORK_FAILED,
};

struct pk_rt_member {
    int (*serve)(enum pk_rt_request request);
    bool (*rescue)(const void *address); /* These two are for guard.h. */
    void (*handle_bus_error)(int number, siginfo_t *info, void *context);
    int (*descriptor_at)(const struct pk_rt_place *place); /* Of its open file, or zero. */
    bool has_fork_hooks, is_closing;
    struct pk_rt_member *next;
};

struct pk_rt_process {
    /* Taken before any module's lock. It also keeps modules apart in a file, as its lock does not.
     */
    struct pk_rt_mutex mutex;
    struct pk_rt_member *members;
    size_t size, user_count; /* Of its memory, and how many modules have found it. */
    const struct pk_rt_member *guard;
    struct sigaction before_guard;
    /* For fork_hooks.h. */
    const struct pk_rt_member *fork_keeper;
    bool has_lasting_fork_hooks;
    struct {
        const struct pk_rt_member *keeper; /* Null if no fork is under way. */
        pthread_t thread;
        pid_t parent;
        unsigned *count;
    } fork;
    bool has_reported_error;
    char pattern[PK_RT_PATH_SIZE + 1]; /* The name that the program last set, if any. */
};

/* Finds or makes the shared state. The first call needs the loader's lock, so hold no other. */
struct pk_rt_process *pk_rt_process(void);

/* For a module that is being unloaded, and holds no lock. */
void pk_rt_process_release(void);

/* These need the process's mutex. */
void pk_rt_process_join(struct pk_rt_member *member);
void pk_rt_process_leave(const struct pk_rt_member *member);

/* A descriptor that some member holds of the file at `place`, or zero. */
int pk_rt_process_descriptor_at(const struct pk_rt_place *place);

/* Has every member serve the request. Returns a failure if any of them does. */
int pk_rt_process_ask_all(enum pk_rt_request request);

#endif
