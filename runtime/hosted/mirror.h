/*
 * Keeping value profiles in the mapped file as they change, so that a kill does not lose them. The
 * trees in memory remain the truth. Each function's block in the file has spare room, and is
 * rewritten when a new value comes. A count is copied at every step up to 1,024, and from there on
 * whenever it has grown by a 64th.
 */
#ifndef PK_RUNTIME_MIRROR_H
#define PK_RUNTIME_MIRROR_H

#include "runtime/core/platform.h"

/* All of these need pk_rt_lock(). */

/* `blocks` are the module's value blocks, mapped. */
void pk_rt_mirror_attach(struct pk_rt_span blocks);
void pk_rt_mirror_detach(void);

/* Brings every block up to date. False if some values did not fit. */
bool pk_rt_mirror_flush(void);

/* Copies packed blocks of the same records into mapped ones, where they fit. */
void pk_rt_mirror_restore(struct pk_rt_span blocks, struct pk_rt_span packed);

/* Unmaps memory that held the blocks, unless an interrupted update may yet write to it. */
void pk_rt_mirror_unmap(struct pk_rt_span mapping);

#endif
