#include "events/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "base/writer.h"

enum { WIDE_WINDOW_SIZE = 16 * PK_WINDOW_SIZE };

static size_t window_offset(const struct pk_stream *stream) {
    return (size_t)(stream->window.data - stream->file.bytes.data);
}

static void size_window(struct pk_stream *stream, size_t size) {
    const size_t left = stream->file.bytes.size - window_offset(stream);
    stream->window.size = pk_min(left, size);
    stream->is_at_end = left <= size;
}

static void place_window(struct pk_stream *stream, size_t offset) {
    stream->window.data = offset ? stream->file.bytes.data + offset : stream->file.bytes.data;
    size_window(stream, PK_WINDOW_SIZE);
}

static bool is_buffered(const struct pk_stream *stream) {
    return stream->is_pipe || stream->unpacker;
}

static struct pk_error *fill_buffer(struct pk_stream *stream) {
    PK_TRY(pk_vector_reserve(&stream->buffer, PK_WINDOW_SIZE - stream->buffer.count));
    while (!stream->is_at_end && stream->buffer.count < PK_WINDOW_SIZE) {
        uint8_t *const room = stream->buffer.items + stream->buffer.count;
        size_t size = PK_WINDOW_SIZE - stream->buffer.count;
        if (stream->unpacker) {
            PK_TRY(pk_unpack(stream->unpacker, room, size, &size));
        } else {
            const ssize_t got = TEMP_FAILURE_RETRY(read(stream->pipe, room, size));
            if (got < 0)
                return pk_error_system(errno, stream->path, "read");
            size = (size_t)got;
        }
        stream->is_at_end = size == 0;
        stream->buffer.count += size;
    }
    stream->window = (struct pk_bytes){stream->buffer.items, stream->buffer.count};
    return NULL;
}

static void close_source(struct pk_stream *stream) {
    if (stream->is_pipe)
        close(stream->pipe);
    stream->is_pipe = false;
    pk_unpacker_free(PK_TAKE(stream->unpacker));
}

static struct pk_error *start_unpacking(struct pk_stream *stream) {
    close_source(stream);
    stream->is_at_end = false;
    stream->buffer.count = 0;
    PK_TRY(pk_unpacker_new(stream->path, stream->packed.bytes, &stream->unpacker));
    return fill_buffer(stream);
}

/* For a stream at its start. */
static struct pk_error *unpack_if_packed(struct pk_stream *stream) {
    if (!pk_is_packed(stream->window))
        return NULL;
    PK_TRY(pk_stream_make_seekable(stream));
    stream->packed = stream->file;
    stream->file = (struct pk_file){0};
    return start_unpacking(stream);
}

struct pk_error *pk_stream_open(struct pk_stream *stream, const char *path) {
    const bool is_standard_input = strcmp(path, "-") == 0;
    stream->path = is_standard_input ? "standard input" : path;
    struct stat status;
    if (!is_standard_input && (stat(path, &status) != 0 || S_ISREG(status.st_mode))) {
        PK_TRY(pk_file_open(&stream->file, path));
        place_window(stream, 0);
        return unpack_if_packed(stream);
    }
    stream->pipe = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path, O_RDONLY | O_CLOEXEC);
    if (stream->pipe < 0)
        return pk_error_system(errno, stream->path, "open");
    stream->is_pipe = true;
    PK_TRY(fill_buffer(stream));
    return unpack_if_packed(stream);
}

struct pk_error *pk_stream_open_bytes(struct pk_stream *stream, const char *path,
                                      struct pk_bytes bytes) {
    *stream = (struct pk_stream){.path = path, .file = {.bytes = bytes}};
    place_window(stream, 0);
    return unpack_if_packed(stream);
}

struct pk_error *pk_stream_advance(struct pk_stream *stream, size_t size) {
    if (is_buffered(stream)) {
        stream->buffer.count -= size;
        memmove(stream->buffer.items, stream->buffer.items + size, stream->buffer.count);
        return fill_buffer(stream);
    }
    pk_stream_release(stream, size);
    place_window(stream, window_offset(stream) + size);
    return NULL;
}

void pk_stream_widen(struct pk_stream *stream) {
    if (!is_buffered(stream))
        size_window(stream, WIDE_WINDOW_SIZE);
}

void pk_stream_release(const struct pk_stream *stream, size_t size) {
    pk_file_release(&stream->file, (struct pk_bytes){stream->window.data, size});
}

static struct pk_error *copy_and_map(struct pk_stream *stream, int fd, const char *directory) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = pk_writer_to_fd(fd, directory);
    while (stream->window.size && !out.failure) {
        pk_write(&out, stream->window.data, stream->window.size);
        PK_TRY(pk_stream_advance(stream, stream->window.size));
    }
    PK_TRY(pk_writer_flush(&out));
    const size_t size = pk_writer_position(&out);
    void *const mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapping == MAP_FAILED)
        return pk_error_system(errno, stream->path, "map a copy of");
    stream->file = (struct pk_file){.bytes = {mapping, size}, .mapping = mapping};
    return NULL;
}

static struct pk_error *copy_to_temporary(struct pk_stream *stream) {
    const char *directory = getenv("TMPDIR");
    if (!directory || !*directory)
        directory = P_tmpdir;
    PK_AUTO_FREE char *name = NULL;
    if (asprintf(&name, "%s/profkit-XXXXXX", directory) < 0) {
        name = NULL;
        return pk_error_no_memory();
    }
    const int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0)
        return pk_error_system(errno, directory, "create a temporary file");
    unlink(name);
    struct pk_error *const error = copy_and_map(stream, fd, directory);
    close(fd);
    return error;
}

struct pk_error *pk_stream_make_seekable(struct pk_stream *stream) {
    if (!is_buffered(stream))
        return NULL;
    if (stream->is_at_end)
        stream->file = (struct pk_file){stream->window, .buffer = PK_TAKE(stream->buffer.items)};
    else
        PK_TRY(copy_to_temporary(stream));
    pk_vector_deinit(&stream->buffer);
    close_source(stream);
    place_window(stream, 0);
    return NULL;
}

struct pk_error *pk_stream_rewind(struct pk_stream *stream) {
    if (stream->unpacker)
        return start_unpacking(stream);
    if (stream->is_pipe)
        return pk_error_system(ESPIPE, stream->path, "read again");
    place_window(stream, 0);
    return NULL;
}

void pk_stream_close(struct pk_stream *stream) {
    close_source(stream);
    pk_file_close(&stream->packed);
    pk_file_close(&stream->file);
    pk_vector_deinit(&stream->buffer);
    *stream = (struct pk_stream){0};
}
