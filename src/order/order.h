/* Orders functions so that start-ups touch few pages, the common start-ups above all. */
#ifndef PK_ORDER_ORDER_H
#define PK_ORDER_ORDER_H

#include "order/start_ups.h"

struct pk_order_options {
    uint64_t page_size;
    uint64_t held_out; /* So many traces at the end play no part, and so can test the order. */
    uint64_t threads;
};

/* The pieces that some trace ran. The rest stay where the linker puts them. */
struct pk_order {
    uint32_t *items;
    size_t count, capacity;
};

PK_NODISCARD struct pk_error *pk_order_functions(const struct pk_start_ups *start_ups,
                                                 const struct pk_order_options *options,
                                                 struct pk_order *order);

#endif
