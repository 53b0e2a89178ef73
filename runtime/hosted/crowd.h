/*
 * Keeping a start or an exit cheap in a file that hundreds of unrelated processes are using.
 * Walking every segment each time would cost the square of their number. But the segments of a pool
 * are all of one length, so a few can be looked at by chance, and the walk is left until it will
 * pay.
 */
#ifndef PK_RUNTIME_CROWD_H
#define PK_RUNTIME_CROWD_H

#include "runtime/hosted/shared_file.h"

/*
 * True if the file is too crowded to be worth folding now. Then `*room` is where to look for a
 * vacant segment of `length` bytes: at one, or at the end of the file.
 */
bool pk_rt_is_crowded(const struct pk_rt_file *file, size_t length, size_t *room);

#endif
