/*
 * The call stack at each point of a burst. It starts from the frame-pointer chain, which misses the
 * caller of a function that has not set up its frame; the burst's own returns fill such gaps. From
 * there it follows the calls, and drops each frame that the stack pointer passes, which covers
 * returns, longjmp and exceptions alike.
 */
#ifndef PK_RECORD_STACK_H
#define PK_RECORD_STACK_H

#include "base/vector.h"
#include "record/burst.h"

struct pk_stack {
    PK_VECTOR(struct pk_open_call) frames; /* Outermost first. */
};

/* Sets the stack to what it was before the burst's first branch. */
PK_NODISCARD struct pk_error *pk_stack_start(struct pk_stack *stack, const struct pk_burst *burst);

/* Give it the burst's branches in order. */
void pk_stack_follow(struct pk_stack *stack, const struct pk_taken *branch);

void pk_stack_deinit(struct pk_stack *stack);

#endif
