/* The lines of a text file as people save it: a BOM, CRLF and a missing last newline are fine. */
#ifndef PK_BASE_LINES_H
#define PK_BASE_LINES_H

#include "base/error.h"
#include "base/span.h"

struct pk_lines {
    const char *path;
    struct pk_str rest;
    uint64_t number; /* Of the line last returned, from 1. */
};

/* Refuses UTF-16, UTF-32 and lines that end in a bare carriage return, naming the cause. */
PK_NODISCARD struct pk_error *pk_lines_init(struct pk_lines *lines, const char *path,
                                            struct pk_bytes bytes);

/* The next line, without its ending. */
static inline bool pk_lines_next(struct pk_lines *lines, struct pk_str *line) {
    if (!lines->rest.size)
        return false;
    pk_str_split(lines->rest, '\n', line, &lines->rest);
    while (line->size && line->data[line->size - 1] == '\r')
        line->size--;
    lines->number++;
    return true;
}

/* The next line that is neither blank nor a `#` comment, trimmed. */
bool pk_lines_next_content(struct pk_lines *lines, struct pk_str *line);

static inline struct pk_place pk_lines_place(const struct pk_lines *lines) {
    return pk_at_line(lines->path, lines->number);
}

#endif
