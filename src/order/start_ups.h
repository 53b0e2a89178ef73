/*
 * A profile's traces, restated in the pieces of code that a linker can move. With a binary a piece
 * is one of its symbol names; without, it is a function of the profile, and its size is a guess.
 */
#ifndef PK_ORDER_START_UPS_H
#define PK_ORDER_START_UPS_H

#include "instr/profile.h"
#include "order/symbols.h"

struct pk_piece {
    struct pk_str name;
    struct pk_str file; /* Of a local function, as the profile has it. Empty with a binary. */
    uint32_t size;
};

struct pk_start_up {
    double weight;              /* At least 1. */
    PK_VECTOR(uint32_t) pieces; /* As they first ran. Each comes once. */
};

/* It borrows names from the profile and the binary. A zeroed one is empty. */
struct pk_start_ups {
    PK_VECTOR(struct pk_piece) pieces; /* With a binary, numbered as its groups of symbols. */
    PK_VECTOR(struct pk_start_up) traces;
    size_t traced_functions;
    size_t missing_functions; /* Of those: the binary lacks them, or the profile their names. */
};

/* `symbols` may be null. */
PK_NODISCARD struct pk_error *pk_start_ups_init(struct pk_start_ups *start_ups,
                                                const struct pk_instr_profile *profile,
                                                const struct pk_code_symbols *symbols);

void pk_start_ups_deinit(struct pk_start_ups *start_ups);

#endif
