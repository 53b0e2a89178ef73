#include "base/writer.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/digits.h"
#include "base/vector.h"

enum { FILE_BUFFER_SIZE = 256 << 10, SMALLEST_UNBUFFERED_SIZE = 64 << 10 };

void pk_writer_deinit(struct pk_writer *writer) {
    free(writer->data);
    *writer = (struct pk_writer){0};
}

static void write_to_fd(struct pk_writer *writer, const uint8_t *data, size_t size) {
    writer->flushed += size;
    while (size && !writer->failure) {
        const ssize_t written = write(writer->fd, data, size);
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (errno != EINTR) {
            writer->failure = errno;
        }
    }
}

static void drain(struct pk_writer *writer) {
    if (writer->path) {
        write_to_fd(writer, writer->data, writer->size);
        writer->size = 0;
    }
}

struct pk_error *pk_writer_flush(struct pk_writer *writer) {
    drain(writer);
    return writer->failure ? pk_error_system(writer->failure, writer->path, "write") : NULL;
}

bool pk_writer_make_room(struct pk_writer *writer, size_t size) {
    drain(writer);
    if (writer->failure)
        return false;
    if (writer->capacity - writer->size > size)
        return true;
    const size_t extra = writer->path && size < FILE_BUFFER_SIZE ? FILE_BUFFER_SIZE : size + 1;
    uint8_t *const grown = pk_vector_grow(writer->data, &writer->capacity, writer->size, extra, 1);
    if (grown)
        writer->data = grown;
    else
        writer->failure = ENOMEM;
    return grown != NULL;
}

void pk_write_past_buffer(struct pk_writer *writer, const void *data, size_t size) {
    if (writer->path && size >= SMALLEST_UNBUFFERED_SIZE) {
        drain(writer);
        write_to_fd(writer, data, size);
    } else if (size && pk_writer_make_room(writer, size)) {
        memcpy(writer->data + writer->size, data, size);
        writer->size += size;
    }
}

void pk_write_piece(struct pk_writer *writer, struct pk_bytes piece) {
    if (piece.size >= SMALLEST_UNBUFFERED_SIZE)
        pk_write_past_buffer(writer, piece.data, piece.size);
    else
        pk_write(writer, piece.data, piece.size);
}

void pk_write_repeated(struct pk_writer *writer, char byte, size_t count) {
    uint8_t *const room = pk_writer_room(writer, count);
    if (room) {
        memset(room, byte, count);
        writer->size += count;
    }
}

void pk_write_decimal(struct pk_writer *writer, uint64_t value) {
    uint8_t *const room = pk_writer_room(writer, PK_DIGITS_ROOM);
    if (room)
        writer->size += (size_t)(pk_put_decimal(room, value) - room);
}

void pk_write_hex(struct pk_writer *writer, uint64_t value) {
    uint8_t *const room = pk_writer_room(writer, PK_DIGITS_ROOM);
    if (room)
        writer->size += (size_t)(pk_put_hex(room, value) - room);
}

void pk_write_hex_bytes(struct pk_writer *writer, struct pk_bytes bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        pk_write_format(writer, "%02x", bytes.data[i]);
}

void pk_write_format(struct pk_writer *writer, const char *format, ...) {
    for (size_t capacity = 256;;) {
        char *const room = (char *)pk_writer_room(writer, capacity);
        if (!room)
            return;
        va_list args;
        va_start(args, format);
        const int length = vsnprintf(room, capacity, format, args);
        va_end(args);
        if (length < 0) {
            writer->failure = errno;
            return;
        }
        if ((size_t)length < capacity) {
            writer->size += (size_t)length;
            return;
        }
        capacity = (size_t)length + 1;
    }
}
