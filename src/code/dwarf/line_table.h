/*
 * The line and discriminator of each address, from one line program of DWARF 2 to 5.
 *
 * libdw sorts all of a unit's rows into one list. But the linker leaves the rows of a discarded
 * function at address zero, where in a PIE they mix with those of real code. So the program is run
 * here, and such sequences are dropped whole.
 */
#ifndef PK_CODE_DWARF_LINE_TABLE_H
#define PK_CODE_DWARF_LINE_TABLE_H

#include "base/sort.h"
#include "code/dwarf/dwarf.h"

struct pk_line_sequence {
    uint64_t start, end;
    size_t first_row, row_count;
};

/* A zeroed table is empty. */
struct pk_line_table {
    PK_VECTOR(struct pk_pair) rows; /* An address, then the line above the discriminator. */
    bool has_columns;               /* Set it before reading. */
    PK_VECTOR(uint32_t) columns;
    PK_VECTOR(struct pk_line_sequence) sequences;
    PK_VECTOR(struct pk_pair) by_address; /* Each sequence's start and index. */
};

/* Runs the program at the start of `in`. Keeps the sequences that start at or above `lowest`. */
PK_NODISCARD struct pk_error *pk_line_table_read(struct pk_line_table *table, struct pk_cursor in,
                                                 uint64_t lowest);

/* Sets the line, discriminator and column, if the address has a row. */
void pk_line_table_find(const struct pk_line_table *table, uint64_t address,
                        struct pk_source_location *location);

void pk_line_table_deinit(struct pk_line_table *table);

#endif
