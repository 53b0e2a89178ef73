/*
 * From an address to its function, its inline stack and its line, through libdw. Opening reads
 * only where each unit lies. A unit is read when an address first falls in it, and a function's
 * inlined calls when one is first located there. So cost follows the code that is asked about, and
 * one thread at a time may ask.
 */
#ifndef PK_CODE_DWARF_DWARF_H
#define PK_CODE_DWARF_DWARF_H

#include "base/map.h"
#include "base/sort.h"
#include "object/object.h"

/* A function as it was compiled, or a call that was inlined into one. */
struct pk_scope {
    struct pk_str name; /* The linkage name if there is one. Empty if it has neither. */
    uint32_t parent;    /* PK_NONE for a function. */
    uint32_t first_line;
    uint32_t call_line, call_discriminator, call_column; /* In the parent. */
};

struct pk_source_location {
    uint32_t scope; /* The innermost, or PK_NONE where there is no debug information. */
    uint32_t line;
    uint32_t discriminator;
    uint32_t column;
    bool lacks_first_line; /* Of its scope, though a compiler made it and not an assembler. */
};

/* A half-open range of addresses, and the index of the subprogram or unit that has it. */
struct pk_dwarf_range {
    uint64_t start, end;
    uint32_t owner;
};

/* Disjoint ranges by rising address. Of those that start together, the first declared is kept. */
struct pk_dwarf_ranges {
    struct pk_dwarf_range *items;
    size_t count, capacity;
};

/* These two hold libdw's types, so only units.h defines them. */
struct pk_dwarf_unit;
struct pk_dwarf_files;

/* Addresses that share their innermost scope. */
struct pk_dwarf_stretch {
    uint64_t start, end;
    uint32_t scope;
    struct pk_dwarf_unit *unit;
};

struct pk_dwarf {
    const struct pk_object *object; /* The binary, or its debug file. */
    struct pk_dwarf_files *files;
    uint64_t lowest_code;
    bool reads_columns; /* Set it before locating anything. Otherwise they are zero. */
    PK_VECTOR(struct pk_dwarf_unit) units;
    struct pk_dwarf_ranges unit_ranges;
    PK_VECTOR(struct pk_scope) scopes;
    PK_VECTOR(struct pk_pair) boundaries; /* From each address on, the innermost scope. */
    struct pk_map scope_by_origin;
    struct pk_dwarf_stretch last; /* Addresses are mostly located in order. */
};

/* A file without DWARF gives an empty one. Close the zeroed `dwarf` even on failure, and do not
 * move it. */
PK_NODISCARD struct pk_error *pk_dwarf_open(struct pk_dwarf *dwarf, const struct pk_object *binary);

/* In place of the package of split units beside the binary. `path` must outlive `dwarf`. */
PK_NODISCARD struct pk_error *pk_dwarf_use_package(struct pk_dwarf *dwarf, const char *path);

void pk_dwarf_close(struct pk_dwarf *dwarf);

/* The innermost scope, or PK_NONE. It holds from `address` to before `end`. Reads no lines. */
PK_NODISCARD struct pk_error *pk_dwarf_scope_at(struct pk_dwarf *dwarf, uint64_t address,
                                                uint32_t *scope, uint64_t *end);

/* With -gline-tables-only, a function that inlines nothing may have lines but no scope. */
PK_NODISCARD struct pk_error *pk_dwarf_locate(struct pk_dwarf *dwarf, uint64_t address,
                                              struct pk_source_location *location);

/* The newest release of GCC that made one of the units read so far, or zero. */
unsigned pk_dwarf_gcc_release(const struct pk_dwarf *dwarf);

/* The source file of the unit that the last address was located in. Empty if unknown. */
struct pk_str pk_dwarf_last_unit(const struct pk_dwarf *dwarf);

#endif
