/*
 * The MemProf section of an indexed profile. After its version come offsets in the file, the list
 * of the fields that each context has, and a hash table of records by GUID. The versions differ in
 * how a record names a call stack:
 *
 *     0, 1    by its frames' IDs, which a second table resolves. Version 0 has no version word.
 *     2       by an ID, which a third table resolves to frames' IDs.
 *     3       by a position in one array of frame numbers, where stacks share their callers.
 *     4       the same, with a summary, the targets of indirect calls, and accesses to data.
 */
#ifndef PK_INSTR_MEMPROF_SECTION_H
#define PK_INSTR_MEMPROF_SECTION_H

#include "base/cursor.h"
#include "base/optional.h"
#include "base/writer.h"
#include "instr/memprof/profile.h"

enum pk_memprof_version {
    PK_MEMPROF_UNNUMBERED = 0,
    PK_MEMPROF_STACK_TABLE = 2,
    PK_MEMPROF_STACK_ARRAY = 3,
    PK_MEMPROF_CALLEES = 4,
    PK_MEMPROF_NEWEST = 4,
};

/* `*end` is raised to the end of all that the section takes up in `file`. */
PK_NODISCARD struct pk_error *pk_memprof_read_section(struct pk_cursor file, uint64_t offset,
                                                      struct pk_memprof *heap, size_t *end);

struct pk_memprof_write_options {
    struct pk_optional_number version; /* By default the oldest that holds all of the profile. */
    bool has_all_fields;
};

/* `out` is in memory, and goes at `offset`. `is_before_19` is of the release that is to read it. */
PK_NODISCARD struct pk_error *
pk_memprof_write_section(const struct pk_memprof *heap,
                         const struct pk_memprof_write_options *options, bool is_before_19,
                         uint64_t offset, struct pk_writer *out);

#endif
