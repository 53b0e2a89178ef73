/*
 * Writing the recording on a thread of its own. A slow disk or a full pipe must not hold up the
 * thread that stopped threads are waiting for.
 */
#ifndef PK_RECORD_SPOOL_H
#define PK_RECORD_SPOOL_H

#include <pthread.h>

#include "base/writer.h"

struct pk_spool {
    struct pk_writer pending; /* In memory. Write here. */
    struct pk_writer *file;
    /* If set, it writes the bytes in its own way. */
    void (*pack)(void *packer, struct pk_bytes bytes, struct pk_writer *file);
    void *packer;
    bool is_started;
    pthread_t thread;
    pthread_mutex_t lock; /* For the rest. */
    pthread_cond_t change;
    struct pk_writer taken; /* The thread's while it is not empty. */
    bool has_failed;
    bool should_end;
};

/* `spool` must be zeroed, but for `pack`. `file` belongs to it until it is finished. */
PK_NODISCARD struct pk_error *pk_spool_start(struct pk_spool *spool, struct pk_writer *file);

/* Hands over what is pending, if that is worthwhile. It does not wait, unless writing has failed.
 */
PK_NODISCARD struct pk_error *pk_spool_offer(struct pk_spool *spool);

/* Hands over all that is pending, without waiting. True once nothing is left to write. */
bool pk_spool_drain(struct pk_spool *spool);

/* Whether so much is pending that no more should be made for now. */
bool pk_spool_is_full(const struct pk_spool *spool);

/* Waits until everything has been written. */
PK_NODISCARD struct pk_error *pk_spool_finish(struct pk_spool *spool);

void pk_spool_deinit(struct pk_spool *spool);

#endif
