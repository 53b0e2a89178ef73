/*
 * What unwinding tells about code. .eh_frame has an entry for each run of code, with its size and
 * its exception table (LSDA); that table says where an exception from each call lands.
 */
#ifndef PK_CODE_CFG_FRAMES_H
#define PK_CODE_CFG_FRAMES_H

#include "base/map.h"
#include "object/object.h"

/* Both are keyed by the address of the code. A zeroed set is empty. */
struct pk_unwind_tables {
    struct pk_map sizes;
    struct pk_map exception_tables;
};

PK_NODISCARD struct pk_error *pk_unwind_tables_read(struct pk_unwind_tables *frames,
                                                    const struct pk_object *object);

void pk_unwind_tables_deinit(struct pk_unwind_tables *frames);

struct pk_guarded_range {
    uint64_t start, end;
    uint64_t landing_pad;
};

struct pk_guarded_ranges {
    struct pk_guarded_range *items;
    size_t count;
    size_t capacity;
};

/* Appends the ranges of the code at `code` that have a landing pad. The table ends by `limit`. */
PK_NODISCARD struct pk_error *pk_read_exception_table(const struct pk_object *object,
                                                      uint64_t table, uint64_t limit, uint64_t code,
                                                      struct pk_guarded_ranges *ranges);

#endif
