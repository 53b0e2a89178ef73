/* What one of another thread's file descriptors is, as far as a stop can affect calls on it. */
#ifndef PK_RECORD_DESCRIPTOR_H
#define PK_RECORD_DESCRIPTOR_H

#include "record/thread.h"

enum pk_descriptor_kind {
    PK_DESCRIPTOR_OTHER,
    PK_DESCRIPTOR_FILE, /* Or a block device. */
    PK_DESCRIPTOR_PIPE,
    PK_DESCRIPTOR_NETWORK_STREAM,
    PK_DESCRIPTOR_LOCAL_STREAM,   /* It can carry descriptors. */
    PK_DESCRIPTOR_MESSAGES,       /* Any other socket. */
    PK_DESCRIPTOR_ENDLESS_DEVICE, /* Such as /dev/zero. It fills any buffer. */
    PK_DESCRIPTOR_DEVICE,
};

enum pk_descriptor_kind pk_descriptor_kind(struct pk_task_id task, uint64_t fd);

static inline bool pk_is_stream_socket(enum pk_descriptor_kind kind) {
    return kind == PK_DESCRIPTOR_NETWORK_STREAM || kind == PK_DESCRIPTOR_LOCAL_STREAM;
}

/* How many bytes a read waits for: a socket's SO_RCVLOWAT or a terminal's VMIN. One if unknown. */
uint64_t pk_descriptor_least_read(struct pk_task_id task, uint64_t fd);

/* Whether a read is known to wait for its first byte only, and with no timeout. */
bool pk_descriptor_waits_plainly(struct pk_task_id task, uint64_t fd);

/* Whether it is a socket that has a timeout, or of which that is unknown. */
bool pk_descriptor_may_time_out(struct pk_task_id task, uint64_t fd);

#endif
