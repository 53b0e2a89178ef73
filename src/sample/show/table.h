/* A line of a table whose cells start at fixed columns, or one blank after the cell before. */
#ifndef PK_SAMPLE_SHOW_TABLE_H
#define PK_SAMPLE_SHOW_TABLE_H

#include "base/writer.h"

struct pk_table_line {
    struct pk_writer *out;
    const unsigned *next_column;
    uint64_t start;
};

static inline struct pk_table_line pk_table_line(struct pk_writer *out, const unsigned *columns) {
    return (struct pk_table_line){out, columns, pk_writer_position(out)};
}

/* Pads to the next column, and returns the writer. */
static inline struct pk_writer *pk_next_cell(struct pk_table_line *line) {
    const uint64_t width = pk_writer_position(line->out) - line->start;
    const unsigned column = *line->next_column++;
    pk_write_repeated(line->out, ' ', column > width ? column - width : 1);
    return line->out;
}

#endif
