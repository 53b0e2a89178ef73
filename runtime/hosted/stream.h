/* Writing the whole profile in one go, to what cannot be mapped: a pipe, a device, or a FILE. */
#ifndef PK_RUNTIME_STREAM_H
#define PK_RUNTIME_STREAM_H

#include <stdbool.h>
#include <stdio.h>

int pk_rt_append_to_path(const char *path);

/* With `merges`, the profile that the file has is added to ours, and then replaced. */
int pk_rt_write_to_stream(FILE *stream, bool merges);

#endif
