/*
 * Changing several places of a mapped file at once, so that a kill leaves all of them changed or
 * none. The new bytes are gathered in a journal, in padding that no reader sees. One preadv() then
 * scatters them over the mapping. The kernel looks for a fatal signal before each page that it
 * reads and when it waits for one that it writes, so the journal lies within a page, and the places
 * are touched beforehand.
 */
#ifndef PK_RUNTIME_CHANGE_H
#define PK_RUNTIME_CHANGE_H

#include "runtime/hosted/shared_file.h"

/* Only the holder of the lock may make a change, and only one at a time. */
struct pk_rt_change {
    const struct pk_rt_file *file;
    size_t journal; /* As pk_rt_segment_journal() gives it. */
    size_t size, place_count;
};

bool pk_rt_change_has_room(const struct pk_rt_change *change, size_t places, size_t size);

/* Returns where to put the `size` bytes that `place` is to get. There must be room for them. */
uint8_t *pk_rt_change_add(struct pk_rt_change *change, uint8_t *place, size_t size);

/* Leaves the change empty, and ready for more. */
void pk_rt_change_commit(struct pk_rt_change *change);

#endif
