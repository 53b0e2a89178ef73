/*
 * Keeping the counts that a truncation takes from the file. splice() puts a file's pages in a pipe
 * by reference, so what is counted in them later shows there too, and they outlive the file's hold
 * on them. Nothing is copied unless the truncation comes.
 */
#ifndef PK_RUNTIME_KEEPSAKE_H
#define PK_RUNTIME_KEEPSAKE_H

#include "runtime/hosted/handle.h"

/* `start` is where the segment is in `fd`. It keeps nothing if the pipe cannot be that large. */
void pk_rt_keepsake_take(struct pk_rt_handle *pipe, int fd, size_t start);

/* Adds what the pages hold to the module's counts, once. False if they were not kept. */
bool pk_rt_keepsake_restore(struct pk_rt_handle *pipe);

#endif
