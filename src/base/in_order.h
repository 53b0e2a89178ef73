/* Text that several threads make, written in the order of their tasks and in bounded memory. */
#ifndef PK_BASE_IN_ORDER_H
#define PK_BASE_IN_ORDER_H

#include "base/parallel.h"
#include "base/writer.h"

/* One task's place in the output. */
struct pk_turn {
    struct pk_writer out;
    struct pk_queue *queue; /* Null where `out` is a file of its own. */
    size_t task;
    size_t limit; /* Of `out`, before it is looked at again. */
};

void pk_turn_hand_over(struct pk_turn *turn);

/* Call it often. If much has been written, it waits for the earlier tasks and passes that on. */
static inline void pk_turn_relieve(struct pk_turn *turn) {
    if (turn->queue && turn->out.size > turn->limit)
        pk_turn_hand_over(turn);
}

typedef struct pk_error *pk_writing_task_fn(void *context, struct pk_turn *turn, unsigned worker);

/* As pk_parallel_for(). A failure of `out` ends the work, and is returned. */
PK_NODISCARD struct pk_error *pk_write_in_order(struct pk_writer *out, uint64_t threads,
                                                size_t count, pk_writing_task_fn *run,
                                                void *context);

#endif
