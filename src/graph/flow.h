/* Minimum-cost flow: moves what some nodes have too much of to those that lack it, most cheaply. */
#ifndef PK_GRAPH_FLOW_H
#define PK_GRAPH_FLOW_H

#include <stddef.h>

#include "base/error.h"

/* Also the most that all supplies, or all demands, may add up to. */
#define PK_UNLIMITED_CAPACITY (INT64_MAX / 4)

struct pk_arc {
    uint32_t from, to;
    uint32_t cost; /* For each unit. */
    int64_t capacity;
    int64_t flow; /* Zero at first. */
};

/*
 * A node's supply is negative if it is a demand. Afterwards `supplies` holds what could not be
 * routed, which is nothing if the problem has a solution.
 */
PK_NODISCARD struct pk_error *pk_min_cost_flow(int64_t *supplies, size_t node_count,
                                               struct pk_arc *arcs, size_t arc_count);

#endif
