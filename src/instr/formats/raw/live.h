/*
 * Reading the value profiles of a program that is still running. It rewrites a function's block
 * whenever a new value comes, without a lock: it blanks the number of kinds, writes the rest, and
 * puts that number back.
 */
#ifndef PK_INSTR_FORMATS_RAW_LIVE_H
#define PK_INSTR_FORMATS_RAW_LIVE_H

#include "base/cursor.h"
#include "base/vector.h"

struct pk_live_copy {
    PK_VECTOR(uint8_t) bytes;
};

/*
 * Copies the `count` blocks at `file`, each as it was between two rewrites. The copy stays empty if
 * they are damaged, for the caller to find where.
 */
PK_NODISCARD struct pk_error *pk_copy_live_blocks(struct pk_cursor file, size_t count,
                                                  struct pk_live_copy *copy);

#endif
