#include "base/shared_index.h"

#include "base/number.h"
#include "base/parallel.h"

/* Moving fewer takes no longer than starting a thread. */
enum { SLOTS_PER_THREAD = 32 << 10 };

struct index_move {
    const struct pk_index *from;
    struct pk_index to;
};

static struct pk_error *move_slots(void *context, struct pk_batch batch) {
    const struct index_move *const move = context;
    /* Slots are empty at random, so those are dropped without a branch. */
    struct pk_index_slot used[PK_BATCH_SIZE];
    size_t count = 0;
    for (size_t i = batch.first; i < batch.end; i++) {
        used[count] = move->from->slots[i];
        count += used[count].row_plus_one != 0;
    }
    for (size_t i = 0; i < count; i++) {
        struct pk_lookup at = pk_index_lookup(&move->to, used[i].hash);
        while (pk_shared_next_or_insert(&at, used[i].row_plus_one - 1))
            ;
    }
    return NULL;
}

struct pk_error *pk_shared_reserve(struct pk_index *index, size_t extra, uint64_t threads) {
    const size_t count = pk_saturating_add(index->count, extra);
    if (index->slots && count <= pk_index_room(index))
        return NULL;
    struct index_move move = {index};
    PK_TRY(pk_index_reserve(&move.to, count));
    move.to.count = index->count;
    struct pk_error *const error =
        pk_parallel_batches(pk_thread_count(threads, index->capacity / SLOTS_PER_THREAD),
                            index->capacity, move_slots, &move);
    pk_index_deinit(index);
    *index = move.to;
    return error;
}
