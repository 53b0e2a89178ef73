/*
 * The functions of a binary, found as they are asked for. Their ranges come from DWARF, and from
 * the symbol table where that has none. A profile knows a function only by name, so all code of one
 * name is one function: a hot part, cold parts, clones, and static functions of other files.
 */
#ifndef PK_CODE_DWARF_FUNCTIONS_H
#define PK_CODE_DWARF_FUNCTIONS_H

#include "base/interner.h"
#include "code/dwarf/dwarf.h"

struct pk_function_range {
    uint64_t start, end; /* Half-open. */
    uint32_t function;
    uint32_t next; /* The function's next range, or PK_NONE. */
    bool is_entry; /* Calls to the function arrive at `start`. */
};

struct pk_function {
    uint32_t first_range;  /* PK_NONE if only symbols have the name. */
    uint32_t first_symbol; /* Of those that have its name, but for a suffix. */
    bool is_complete;
    bool has_alias; /* A symbol of another name covers some of it. */
    bool is_from_symbols;
};

struct pk_functions {
    struct pk_dwarf *dwarf;
    const struct pk_symbols *symbols;
    bool uses_symbols;
    struct pk_interner names;
    PK_VECTOR(struct pk_function) items; /* By name. */
    PK_VECTOR(struct pk_function_range) ranges;
    struct pk_map range_by_start;
    PK_VECTOR(struct pk_pair) by_address; /* The address and index of each sized function symbol. */
    uint32_t *next_symbol;                /* By symbol: the next of its name. */
};

/* Without `uses_symbols`, code that has no DWARF is in no function. Release even on failure. */
PK_NODISCARD struct pk_error *pk_functions_init(struct pk_functions *functions,
                                                struct pk_dwarf *dwarf,
                                                const struct pk_symbols *symbols,
                                                bool uses_symbols);

/* The range that holds `address`, or PK_NONE. Its function then has all its ranges. */
PK_NODISCARD struct pk_error *pk_functions_at(struct pk_functions *functions, uint64_t address,
                                              uint32_t *range);

/* The function of that name with all its ranges, or PK_NONE. Its symbol must have the name too. */
PK_NODISCARD struct pk_error *pk_functions_named(struct pk_functions *functions, struct pk_str name,
                                                 uint32_t *function);

/* The function symbol that covers `address`, or null. Of several, the first in the table. */
const struct pk_symbol *pk_functions_symbol_at(const struct pk_functions *functions,
                                               uint64_t address);

/* Finds every function. */
PK_NODISCARD struct pk_error *pk_functions_find_all(struct pk_functions *functions);

void pk_functions_deinit(struct pk_functions *functions);

#endif
