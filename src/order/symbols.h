/*
 * A binary's functions as a linker's ordering file sees them. A name moves every symbol that has
 * it, and a symbol moves its aliases, so symbols that share a name or an address form a group.
 */
#ifndef PK_ORDER_SYMBOLS_H
#define PK_ORDER_SYMBOLS_H

#include "base/index.h"
#include "object/object.h"

struct pk_code_symbol {
    struct pk_str name;
    struct pk_str file; /* Without its directory. Empty unless the symbol is local. */
    uint64_t address;
    uint64_t size;
    uint32_t group;
    bool is_alias; /* Of the symbol before it. */
};

/* It borrows names from the ELF file. A zeroed one is empty. */
struct pk_code_symbols {
    PK_VECTOR(struct pk_code_symbol) symbols; /* By address. */
    size_t group_count;
    uint64_t text_address; /* Where the linker puts the first function that it is told to order. */
    struct pk_index by_stem;
};

struct pk_symbol_numbers {
    uint32_t *items;
    size_t count, capacity;
};

PK_NODISCARD struct pk_error *pk_code_symbols_init(struct pk_code_symbols *symbols,
                                                   const struct pk_object *object);

/* Replaces `found` by the symbols that optimization may have made of the function `name`. */
PK_NODISCARD struct pk_error *pk_code_symbols_find(const struct pk_code_symbols *symbols,
                                                   struct pk_str name,
                                                   struct pk_symbol_numbers *found);

/* A symbol's alignment is not recorded, so this goes by its address. */
uint64_t pk_code_symbol_alignment(const struct pk_code_symbol *symbol);

struct pk_str pk_base_name(struct pk_str path);

void pk_code_symbols_deinit(struct pk_code_symbols *symbols);

#endif
