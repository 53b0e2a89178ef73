/*
 * Keeping value profiles in the mapped file as they change, so that a kill does not lose them. The
 * trees in memory remain the truth. Each function's block in the file has spare room, and is
 * rewritten when a new value comes. A count is copied at every step up to 1,024, and from there on
 * whenever it has grown by a 64th.
 */
#ifndef PK_RUNTIME_MIRROR_H
#define PK_RUNTIME_MIRROR_H

#include "runtime/core/profile.h"

/* All of these need pk_rt_lock(). */

/* `blocks` are the module's value blocks, mapped. `*has_changed`, if given, is set when they do. */
void pk_rt_mirror_attach(struct pk_rt_span blocks, bool *has_changed);
void pk_rt_mirror_detach(void);

/* Brings every block up to date. False if some values did not fit. */
bool pk_rt_mirror_flush(void);

/* Copies packed blocks of the same records into mapped ones. False if some do not fit. */
bool pk_rt_mirror_restore(struct pk_rt_span blocks, struct pk_rt_span packed);
void pk_rt_mirror_clear(struct pk_rt_span blocks);

/* What follows the header of a block that has no values. */
size_t pk_rt_blank_body_size(const struct pk_rt_profile *profile, const uint8_t *record);
void pk_rt_write_blank_body(const struct pk_rt_profile *profile, const uint8_t *record,
                            uint8_t *to);

/* Unmaps memory that held the blocks, unless an interrupted update may yet write to it. */
void pk_rt_mirror_unmap(struct pk_rt_span mapping);

#endif
