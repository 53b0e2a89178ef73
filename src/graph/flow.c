/*
 * Successive shortest paths, a whole forest of them at a time. A phase grows shortest paths from
 * every node with a supply at once, and sends down each tree all that it can take. The next phase
 * does the same backwards from the demands, so that one large supply or demand is no slower than
 * many small ones. Potentials keep every residual cost non-negative, which proves the flow optimal.
 *
 * Arc i has two residual *ways*: 2i goes along it, and 2i + 1 takes its flow back.
 */
#include "graph/flow.h"

#include "base/index.h"
#include "graph/heap.h"

struct flow_node {
    int64_t potential;
    int64_t distance;
    int64_t wanted; /* By the part of the tree that hangs from it. */
    uint32_t first_way;
    uint32_t parent;
    uint32_t way; /* Between it and its parent, in the direction of the flow. */
};

struct solver {
    int64_t *supplies;
    struct pk_arc *arcs;
    size_t node_count;
    struct flow_node *nodes;
    uint32_t *next_ways;         /* Links the ways that leave one node. */
    PK_VECTOR(uint32_t) reached; /* Nearest first. */
    struct pk_heap queue;
};

static void solver_deinit(struct solver *solver) {
    free(solver->nodes);
    free(solver->next_ways);
    pk_vector_deinit(&solver->reached);
    pk_vector_deinit(&solver->queue);
}

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static uint32_t head(const struct solver *solver, uint32_t way) {
    return way & 1 ? solver->arcs[way / 2].from : solver->arcs[way / 2].to;
}

static int64_t room(const struct solver *solver, uint32_t way) {
    const struct pk_arc *const arc = &solver->arcs[way / 2];
    return way & 1 ? arc->flow : arc->capacity - arc->flow;
}

static int64_t reduced_cost(const struct solver *solver, uint32_t way) {
    const struct pk_arc *const arc = &solver->arcs[way / 2];
    const int64_t cost =
        arc->cost + solver->nodes[arc->from].potential - solver->nodes[arc->to].potential;
    return way & 1 ? -cost : cost;
}

/* `sign` is 1 to start from the supplies, and -1 to go backwards from the demands. */
static struct pk_error *grow_forest(struct solver *solver, int64_t sign) {
    struct flow_node *const nodes = solver->nodes;
    solver->reached.count = solver->queue.count = 0;
    size_t ends_left = 0;
    for (size_t i = 0; i < solver->node_count; i++) {
        const bool is_root = sign * solver->supplies[i] > 0;
        nodes[i].distance = is_root ? 0 : INT64_MAX;
        nodes[i].parent = PK_NONE;
        nodes[i].wanted = is_root ? 0 : -sign * solver->supplies[i];
        ends_left += nodes[i].wanted > 0;
        if (is_root)
            PK_TRY(pk_heap_push(&solver->queue, (struct pk_pair){0, i}));
    }
    /* Ties are taken first in, first out, so the trees grow evenly over ways of zero cost. */
    for (uint64_t ticket = 0; solver->queue.count && ends_left;) {
        const struct pk_pair nearest = pk_heap_pop(&solver->queue);
        const uint32_t near = (uint32_t)nearest.value;
        if ((int64_t)nearest.key != nodes[near].distance)
            continue;
        PK_TRY(pk_vector_push(&solver->reached, near));
        ends_left -= nodes[near].wanted > 0;
        for (uint32_t out = nodes[near].first_way; out != PK_NONE; out = solver->next_ways[out]) {
            const uint32_t way = out ^ (sign < 0), far = head(solver, out);
            const int64_t distance = nodes[near].distance + reduced_cost(solver, way);
            if (!room(solver, way) || distance >= nodes[far].distance)
                continue;
            nodes[far].distance = distance;
            nodes[far].parent = near;
            nodes[far].way = way;
            PK_TRY(pk_heap_push(&solver->queue,
                                (struct pk_pair){(uint64_t)distance, ++ticket << 32 | far}));
        }
    }
    return NULL;
}

/* Updates the potentials so that every way in the forest has a reduced cost of zero. */
static void move_potentials(struct solver *solver, int64_t sign) {
    const int64_t farthest =
        solver->nodes[solver->reached.items[solver->reached.count - 1]].distance;
    for (size_t i = 0; i < solver->node_count; i++)
        solver->nodes[i].potential += sign * least(solver->nodes[i].distance, farthest);
}

/* Returns whether anything moved. */
static bool send_down_forest(struct solver *solver, int64_t sign) {
    for (size_t i = solver->reached.count; i--;) {
        struct flow_node *const node = &solver->nodes[solver->reached.items[i]];
        if (node->parent == PK_NONE)
            continue;
        node->wanted = least(node->wanted, room(solver, node->way));
        solver->nodes[node->parent].wanted += node->wanted;
    }
    bool has_moved = false;
    for (size_t i = 0; i < solver->reached.count; i++) {
        const struct flow_node *const node = &solver->nodes[solver->reached.items[i]];
        if (node->parent == PK_NONE)
            continue;
        const int64_t sent = least(node->wanted, sign * solver->supplies[node->parent]);
        if (sent <= 0)
            continue;
        solver->arcs[node->way / 2].flow += node->way & 1 ? -sent : sent;
        solver->supplies[node->parent] -= sign * sent;
        solver->supplies[solver->reached.items[i]] += sign * sent;
        has_moved = true;
    }
    return has_moved;
}

struct pk_error *pk_min_cost_flow(int64_t *supplies, size_t node_count, struct pk_arc *arcs,
                                  size_t arc_count) {
    if (node_count >= PK_NONE || arc_count >= PK_NONE / 2)
        return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, NULL, "a graph has over 2^31 arcs");
    PK_CLEANUP(solver_deinit) struct solver solver = {.arcs = arcs, .node_count = node_count};
    solver.supplies = supplies;
    PK_TRY(pk_allocate(&solver.nodes, node_count));
    PK_TRY(pk_allocate(&solver.next_ways, 2 * arc_count));
    for (size_t i = 0; i < node_count; i++)
        solver.nodes[i].first_way = PK_NONE;
    for (uint32_t way = (uint32_t)(2 * arc_count); way--;) {
        struct flow_node *const tail = &solver.nodes[head(&solver, way ^ 1)];
        solver.next_ways[way] = tail->first_way;
        tail->first_way = way;
    }
    for (int64_t sign = 1;; sign = -sign) {
        PK_TRY(grow_forest(&solver, sign));
        if (!solver.reached.count)
            return NULL;
        move_potentials(&solver, sign);
        if (!send_down_forest(&solver, sign))
            return NULL;
    }
}
