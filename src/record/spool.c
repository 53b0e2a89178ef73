#include "record/spool.h"

#include <signal.h>

enum { WORTHWHILE_SIZE = 256 << 10, FULL_SIZE = 32 << 20, STACK_SIZE = 256 << 10 };

static void write_out(const struct pk_spool *spool, const struct pk_writer *bytes) {
    if (spool->pack)
        spool->pack(spool->packer, pk_writer_bytes(bytes), spool->file);
    else
        pk_write(spool->file, bytes->data, bytes->size);
}

static void *write_what_is_taken(void *untyped_spool) {
    struct pk_spool *const spool = untyped_spool;
    pthread_mutex_lock(&spool->lock);
    while (spool->taken.size || !spool->should_end) {
        if (!spool->taken.size) {
            pthread_cond_wait(&spool->change, &spool->lock);
            continue;
        }
        pthread_mutex_unlock(&spool->lock);
        write_out(spool, &spool->taken);
        pk_error_free(pk_writer_flush(spool->file)); /* The failure stays in the writer. */
        pthread_mutex_lock(&spool->lock);
        spool->taken.size = 0;
        spool->has_failed = spool->file->failure != 0;
    }
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

struct pk_error *pk_spool_start(struct pk_spool *spool, struct pk_writer *file) {
    spool->file = file;
    pthread_mutex_init(&spool->lock, NULL);
    pthread_cond_init(&spool->change, NULL);
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t settings;
    pthread_attr_init(&settings);
    pthread_attr_setstacksize(&settings, STACK_SIZE);
    sigset_t usual;
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    const int failure = pthread_create(&spool->thread, &settings, write_what_is_taken, spool);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    pthread_attr_destroy(&settings);
    spool->is_started = !failure;
    return failure ? pk_error_system(failure, NULL, "start the recorder") : NULL;
}

/* Returns whether nothing is left to write. */
static bool hand_over(struct pk_spool *spool, bool *has_failed) {
    if (pthread_mutex_trylock(&spool->lock) != 0)
        return false;
    *has_failed = spool->has_failed;
    if (!spool->taken.size && !spool->pending.failure) {
        const struct pk_writer empty = spool->taken;
        spool->taken = spool->pending;
        spool->pending = empty;
    }
    const bool is_done = !spool->taken.size;
    pthread_mutex_unlock(&spool->lock);
    pthread_cond_signal(&spool->change);
    return is_done;
}

struct pk_error *pk_spool_offer(struct pk_spool *spool) {
    bool has_failed = spool->pending.failure != 0;
    if (!has_failed && spool->pending.size >= WORTHWHILE_SIZE)
        hand_over(spool, &has_failed);
    return has_failed ? pk_spool_finish(spool) : NULL;
}

bool pk_spool_drain(struct pk_spool *spool) { return hand_over(spool, &(bool){false}); }

bool pk_spool_is_full(const struct pk_spool *spool) { return spool->pending.size >= FULL_SIZE; }

static void end_thread(struct pk_spool *spool) {
    if (!spool->is_started)
        return;
    pthread_mutex_lock(&spool->lock);
    spool->should_end = true;
    pthread_mutex_unlock(&spool->lock);
    pthread_cond_signal(&spool->change);
    pthread_join(spool->thread, NULL);
    spool->is_started = false;
}

struct pk_error *pk_spool_finish(struct pk_spool *spool) {
    end_thread(spool);
    if (spool->pending.failure)
        return pk_error_no_memory();
    write_out(spool, &spool->pending);
    spool->pending.size = 0;
    return pk_writer_flush(spool->file);
}

void pk_spool_deinit(struct pk_spool *spool) {
    end_thread(spool);
    pk_writer_deinit(&spool->pending);
    pk_writer_deinit(&spool->taken);
}
