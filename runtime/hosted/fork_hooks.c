#include "runtime/hosted/fork_hooks.h"

#include <errno.h>
#include <unistd.h>

#include "runtime/hosted/notes.h"

static struct pk_rt_member *self;
/* How many threads are between this module's first handler and the end of its second. */
static unsigned forks_under_way;

static bool is_keeper(const struct pk_rt_process *process) {
    return PK_RT_LOAD(&process->fork_keeper) == self && !PK_RT_LOAD(&self->is_closing);
}

static bool is_forking(const struct pk_rt_process *process) {
    return PK_RT_LOAD(&process->fork.keeper) &&
           pthread_equal(PK_RT_LOAD(&process->fork.thread), pthread_self());
}

static void before_fork(void) {
    __atomic_add_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
    struct pk_rt_process *const process = pk_rt_process();
    if (!is_keeper(process)) {
        __atomic_sub_fetch(&forks_under_way, 1, __ATOMIC_SEQ_CST);
        return;
    }
    pk_rt_lock_process();
    process->fork.parent = getpid();
    process->fork.count = &forks_under_way;
    PK_RT_STORE(&process->fork.thread, pthread_self());
    PK_RT_STORE(&process->fork.keeper, self);
    pk_rt_process_ask_all(PK_RT_PREPARE_FORK);
    errno = 0; /* Only errno tells the next handler that the fork has failed. */
}

static void end_fork(struct pk_rt_process *process, enum pk_rt_request outcome) {
    unsigned *const count = process->fork.count;
    pk_rt_process_ask_all(outcome);
    PK_RT_STORE(&process->fork.keeper, NULL);
    pk_rt_mutex_unlock(&process->mutex);
    if (outcome == PK_RT_FORKED_CHILD)
        *count = 0;
    else
        __atomic_sub_fetch(count, 1, __ATOMIC_SEQ_CST);
}

static bool is_ours(const struct pk_rt_process *process) {
    return is_forking(process) && process->fork.keeper == self;
}

static void after_fork_in_parent(void) {
    const int error = errno;
    if (!is_ours(pk_rt_process()))
        return;
    const bool has_failed = error == EAGAIN || error == ENOMEM;
    end_fork(pk_rt_process(), has_failed ? PK_RT_FORK_FAILED : PK_RT_FORKED_PARENT);
    if (has_failed)
        errno = error;
}

static void after_fork_in_child(void) {
    if (is_ours(pk_rt_process()))
        end_fork(pk_rt_process(), PK_RT_FORKED_CHILD);
    forks_under_way = 0; /* Those were other threads', which the child does not have. */
}

void pk_rt_lock_process(void) {
    struct pk_rt_process *const process = pk_rt_process();
    if (is_forking(process))
        end_fork(process,
                 getpid() == process->fork.parent ? PK_RT_FORK_FAILED : PK_RT_FORKED_CHILD);
    pk_rt_mutex_lock(&process->mutex);
}

void pk_rt_fork_hooks_register(struct pk_rt_member *member) {
    struct pk_rt_member *earlier = NULL;
    if (!PK_RT_PUBLISH(&self, &earlier, member))
        return;
    /* libc may be about to call a library's handler as it is unloaded, so those are a last resort.
     */
    struct pk_rt_process *const process = pk_rt_process();
    if (PK_RT_LOAD(&process->has_lasting_fork_hooks))
        return;
    member->has_fork_hooks =
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
    const struct pk_rt_member *nobody = NULL;
    if (member->has_fork_hooks)
        PK_RT_PUBLISH(&process->fork_keeper, &nobody, member);
    if (member->has_fork_hooks && pk_rt_module_is_program())
        PK_RT_STORE(&process->has_lasting_fork_hooks, true);
}

/*
 * libc drops the module's handlers right after this, even between the two halves of a fork in
 * another thread, whose locks would then stay held.
 */
__attribute__((destructor)) static void stand_down(void) {
    enum { MOST_NAPS = 20000 };
    if (!self || !self->has_fork_hooks)
        return;
    struct pk_rt_process *const process = pk_rt_process();
    __atomic_store_n(&self->is_closing, true, __ATOMIC_SEQ_CST);
    pk_rt_lock_process();
    if (process->fork_keeper == self) {
        const struct pk_rt_member *next = process->members;
        while (next && (next->is_closing || !next->has_fork_hooks))
            next = next->next;
        PK_RT_STORE(&process->fork_keeper, next);
    }
    pk_rt_mutex_unlock(&process->mutex);
    for (int naps = 0; naps < MOST_NAPS && __atomic_load_n(&forks_under_way, __ATOMIC_SEQ_CST);
         naps++)
        pk_rt_nap();
}
