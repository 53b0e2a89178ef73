/*
 * What the child of a fork starts with in a coverage build.
 *
 * llvm-cov works most counts out by subtraction: an `else` ran as often as its function was
 * entered, less the `then`. A child resumes in the middle of functions, so for the sums to hold it
 * must inherit their earlier counts. Nothing says which functions those are, so it inherits all
 * counts, as with compiler-rt.
 *
 * A process that ends by exec, _exit or a signal leaves functions unfinished, and each copy of
 * their counts makes an `else` that never ran look covered. So a child's segment also keeps the
 * inheritance itself, by which a survivor can later take out the copies that came to nothing.
 */
#ifndef PK_RUNTIME_INHERITANCE_H
#define PK_RUNTIME_INHERITANCE_H

#include "runtime/hosted/segment.h"

/* Gives a blank segment what a child is to start with. That includes the start of its trace. */
int pk_rt_give_inheritance(int fd, const struct pk_rt_segment *child);

/* What the counts in `own` show of the time since the fork that made `child`. */
struct pk_rt_progress {
    const struct pk_rt_profile *own, *child;
    size_t count;      /* Of the functions that have counted. */
    bool has_resumed;  /* Some function has gone on from where it was, and was not entered again. */
    size_t start, end; /* The counters of all functions that have counted lie between these. */
};

struct pk_rt_progress pk_rt_progress_since(const struct pk_rt_profile *own,
                                           const struct pk_rt_profile *child);

/* Clears the functions that have not counted since. */
void pk_rt_drop_unchanged(const struct pk_rt_progress *progress);

/* Clears a trace that has gained nothing since `time`, and so is only the start of another. */
void pk_rt_drop_trace_up_to(const struct pk_rt_profile *own, uint32_t time);

#endif
