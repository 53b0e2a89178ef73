/* Orders the functions of a context-sensitive profile so that callers come before their callees. */
#ifndef PK_GEN_CONTEXTS_CALL_ORDER_H
#define PK_GEN_CONTEXTS_CALL_ORDER_H

#include "sample/profile.h"

struct pk_call_order {
    uint32_t *items; /* Names. */
    size_t count, capacity;
};

/*
 * Calls that were made at most `cold_count` times are ignored, unless that is zero. Within a
 * recursion, `sorts_cycles` has the hottest calls decide.
 */
PK_NODISCARD struct pk_error *pk_order_by_calls(const struct pk_sample *profile,
                                                uint64_t cold_count, bool sorts_cycles,
                                                struct pk_call_order *order);

#endif
