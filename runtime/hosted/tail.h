/*
 * Replacing a segment's value blocks, all at once or not at all. One header word says where the
 * names start, and the blocks follow the names. So a new tail is written past the old one, hidden
 * in the old one's last block, and that word is changed. Then the same is done to bring it back.
 */
#ifndef PK_RUNTIME_TAIL_H
#define PK_RUNTIME_TAIL_H

#include "runtime/hosted/change.h"

struct pk_rt_tail {
    struct pk_rt_span memory;
    size_t size, last_block; /* In `memory`. */
    size_t home, away, end;  /* In the segment. It must be `end` bytes long, or more. */
};

/* The segment's own blocks must have been checked, and `values` must be a table of its profile. */
int pk_rt_tail_init(struct pk_rt_tail *tail, const struct pk_rt_segment *segment,
                    const struct pk_rt_values *values);

int pk_rt_tail_hide_away(const struct pk_rt_tail *tail, int fd,
                         const struct pk_rt_segment *segment);

/* Once `change` is committed, readers see the new values. */
void pk_rt_tail_publish(const struct pk_rt_tail *tail, struct pk_rt_change *change,
                        const struct pk_rt_segment *segment);

/* Moves the published tail home, and leaves zeros after it. */
int pk_rt_tail_bring_home(const struct pk_rt_tail *tail, int fd,
                          const struct pk_rt_segment *segment);

void pk_rt_tail_deinit(struct pk_rt_tail *tail);

#endif
