/* A buffered sink for a file. There is one buffer, so only the holder of the lock may use it. */
#ifndef PK_RUNTIME_OUTPUT_H
#define PK_RUNTIME_OUTPUT_H

#include "runtime/hosted/system.h"
#include "wire/value_block.h"

struct pk_rt_output {
    int fd;
    size_t offset;          /* Where the buffer's bytes belong, or PK_RT_NO_OFFSET. */
    struct pk_rt_span head; /* The first bytes go here instead, for the caller to write last. */
    size_t buffered;
    int error;
};

struct pk_value_sink pk_rt_output_sink(struct pk_rt_output *output);

/* For bytes that nobody reads. Many are left as they are, and a few become zeros. */
void pk_rt_output_skip(struct pk_rt_output *output, size_t size);

/* Writes what is buffered, and returns the first failure so far. */
int pk_rt_output_flush(struct pk_rt_output *output);

#endif
