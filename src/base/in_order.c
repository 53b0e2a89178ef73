#include "base/in_order.h"

#include <pthread.h>

#include "base/memory.h"

/* A task that has its turn writes in pieces that fit a cache. The others hold their text back. */
enum { PIECE_SIZE = 256 << 10, MOST_HELD_BY_RUNNING = 4 << 20, MOST_HELD_BY_FINISHED = 4 << 20 };

struct finished {
    struct pk_writer text;
    bool is_set;
};

struct pk_queue {
    struct pk_writer *out;
    pk_writing_task_fn *run;
    void *context;
    size_t count;
    struct pk_writer *buffers; /* For each worker. */
    size_t share;              /* What each may hold. */
    pthread_mutex_t lock;
    pthread_cond_t has_moved;
    /* Under the lock. Only the task whose turn it is touches `out`. */
    size_t turn;
    struct finished *finished; /* Tasks that ended before their turn. */
    size_t held;
};

/* Returns whether the turn has come. It is waited for only if `may_go_on` is false. */
static bool reach_turn(struct pk_queue *queue, size_t task, bool may_go_on) {
    while (queue->turn != task && !may_go_on)
        pthread_cond_wait(&queue->has_moved, &queue->lock);
    return queue->turn == task;
}

static void pass_on(struct pk_writer *out, struct pk_writer *text) {
    pk_write_piece(out, pk_writer_bytes(text));
    if (!out->failure)
        out->failure = text->failure;
    text->size = 0;
}

void pk_turn_hand_over(struct pk_turn *turn) {
    struct pk_queue *const queue = turn->queue;
    pthread_mutex_lock(&queue->lock);
    const bool has_turn = reach_turn(queue, turn->task, turn->out.size < queue->share);
    pthread_mutex_unlock(&queue->lock);
    if (has_turn)
        pass_on(queue->out, &turn->out);
    turn->limit = turn->out.size + PIECE_SIZE;
}

/* Lets a worker go on to its next task, while an earlier one is slow. */
static bool leave_behind(struct pk_queue *queue, struct pk_turn *turn) {
    pthread_mutex_lock(&queue->lock);
    const bool is_early =
        !reach_turn(queue, turn->task, queue->held + turn->out.capacity < MOST_HELD_BY_FINISHED);
    if (is_early) {
        queue->held += turn->out.capacity;
        queue->finished[turn->task] = (struct finished){turn->out, true};
        turn->out = (struct pk_writer){0};
    }
    pthread_mutex_unlock(&queue->lock);
    return is_early;
}

static struct pk_error *end_turn(struct pk_queue *queue, struct pk_turn *turn) {
    pass_on(queue->out, &turn->out);
    pthread_mutex_lock(&queue->lock);
    for (queue->turn++; queue->turn < queue->count && queue->finished[queue->turn].is_set;
         queue->turn++) {
        struct pk_writer *const text = &queue->finished[queue->turn].text;
        queue->held -= text->capacity;
        pthread_mutex_unlock(&queue->lock);
        pass_on(queue->out, text);
        pk_writer_deinit(text);
        pthread_mutex_lock(&queue->lock);
    }
    struct pk_error *const error = queue->out->failure ? pk_writer_flush(queue->out) : NULL;
    pthread_cond_broadcast(&queue->has_moved);
    pthread_mutex_unlock(&queue->lock);
    return error;
}

/* A task that fails still takes its turn, or the later ones would wait for ever. */
static struct pk_error *run_task(void *context, size_t task, unsigned worker) {
    struct pk_queue *const queue = context;
    struct pk_turn turn = {queue->buffers[worker], queue, task, PIECE_SIZE};
    struct pk_error *const error = queue->run(queue->context, &turn, worker);
    struct pk_error *const unwritten = leave_behind(queue, &turn) ? NULL : end_turn(queue, &turn);
    queue->buffers[worker] = turn.out;
    if (!error)
        return unwritten;
    pk_error_free(unwritten);
    return error;
}

struct pk_error *pk_write_in_order(struct pk_writer *out, uint64_t threads, size_t count,
                                   pk_writing_task_fn *run, void *context) {
    const unsigned workers = pk_thread_count(threads, count);
    PK_AUTO_FREE struct pk_writer *buffers = NULL;
    PK_AUTO_FREE struct finished *finished = NULL;
    PK_TRY(pk_allocate(&buffers, workers));
    PK_TRY(pk_allocate(&finished, count));
    struct pk_queue queue = {.out = out,
                             .run = run,
                             .context = context,
                             .count = count,
                             .buffers = buffers,
                             .share = MOST_HELD_BY_RUNNING / workers,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .has_moved = PTHREAD_COND_INITIALIZER,
                             .finished = finished};
    struct pk_error *const error = pk_parallel_for(workers, count, run_task, &queue);
    for (unsigned i = 0; i < workers; i++)
        pk_writer_deinit(&buffers[i]);
    return error;
}
