#include "runtime/hosted/output.h"

#include <string.h>

#include "runtime/core/writer.h"

static uint8_t buffer[32 * 1024];

static void write_through(struct pk_rt_output *output, const void *bytes, size_t size) {
    if (!output->error)
        output->error = pk_rt_write_at(output->fd, bytes, size, output->offset);
    if (output->offset != PK_RT_NO_OFFSET)
        output->offset += size;
}

int pk_rt_output_flush(struct pk_rt_output *output) {
    write_through(output, buffer, output->buffered);
    output->buffered = 0;
    return output->error;
}

static bool write_buffered(void *context, const void *bytes, size_t size) {
    struct pk_rt_output *const output = context;
    if (output->head.size) {
        const size_t held = size < output->head.size ? size : output->head.size;
        memcpy(output->head.data, bytes, held);
        output->head = pk_rt_skip(output->head, held);
        bytes = (const uint8_t *)bytes + held;
        size -= held;
    }
    if (size > sizeof buffer - output->buffered)
        pk_rt_output_flush(output);
    if (size > sizeof buffer) {
        write_through(output, bytes, size);
    } else {
        memcpy(buffer + output->buffered, bytes, size);
        output->buffered += size;
    }
    return !output->error;
}

struct pk_value_sink pk_rt_output_sink(struct pk_rt_output *output) {
    return (struct pk_value_sink){write_buffered, output};
}

void pk_rt_output_skip(struct pk_rt_output *output, size_t size) {
    const struct pk_value_sink sink = pk_rt_output_sink(output);
    const size_t zeros = size < output->head.size + sizeof buffer ? size : output->head.size;
    pk_rt_write_zeros(&sink, zeros);
    if (zeros < size) {
        pk_rt_output_flush(output);
        output->offset += size - zeros;
    }
}
