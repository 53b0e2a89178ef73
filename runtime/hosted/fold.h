/*
 * Folding: adding up the module's segments that nobody holds any longer, whether their processes
 * finished or were killed, so that one is left. That is what bounds the size of a shared file.
 */
#ifndef PK_RUNTIME_FOLD_H
#define PK_RUNTIME_FOLD_H

#include "runtime/hosted/absorb.h"

/*
 * Set `total->file` and its own segment. The segment that is left gets `owner`.
 * EBADMSG means that the file is damaged, and then nothing has been changed.
 */
int pk_rt_fold(struct pk_rt_total *total, uint64_t owner);

#endif
