/* Reads a file or a pipe of any length, compressed or not, through a window, so memory stays flat.
 */
#ifndef PK_EVENTS_STREAM_H
#define PK_EVENTS_STREAM_H

#include "base/file.h"
#include "base/unpack.h"
#include "base/vector.h"

enum { PK_WINDOW_SIZE = 4 << 20 };

struct pk_stream {
    const char *path;       /* For messages. */
    struct pk_bytes window; /* What has been read and not yet consumed. */
    bool is_at_end;         /* Nothing follows the window. */
    struct pk_file file;    /* All of the input, unless it comes through the buffer. */
    PK_VECTOR(uint8_t) buffer;
    bool is_pipe;
    int pipe;
    struct pk_unpacker *unpacker; /* Null unless the input is compressed. */
    struct pk_file packed;
};

/* "-" is standard input. Fills the first window. Close the zeroed stream even on failure. */
PK_NODISCARD struct pk_error *pk_stream_open(struct pk_stream *stream, const char *path);

/* A stream of `bytes`, which must outlive it. */
PK_NODISCARD struct pk_error *pk_stream_open_bytes(struct pk_stream *stream, const char *path,
                                                   struct pk_bytes bytes);

/* Drops the first `size` bytes of the window, and fills it again. */
PK_NODISCARD struct pk_error *pk_stream_advance(struct pk_stream *stream, size_t size);

/* Makes the window of a mapped file far larger, until it advances. Release it as it is read. */
void pk_stream_widen(struct pk_stream *stream);

/* Gives back the memory of the window's start, if that is mapped. It can still be read. */
void pk_stream_release(const struct pk_stream *stream, size_t size);

/* Makes `file` hold all of an input that has not advanced. That may need a temporary file. */
PK_NODISCARD struct pk_error *pk_stream_make_seekable(struct pk_stream *stream);

/* Goes back to the start of anything but a pipe that was never made seekable. */
PK_NODISCARD struct pk_error *pk_stream_rewind(struct pk_stream *stream);

void pk_stream_close(struct pk_stream *stream);

#endif
