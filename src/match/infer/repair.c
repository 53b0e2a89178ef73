/*
 * Every block and edge starts at its estimate, which leaves some blocks unbalanced. Moving a unit
 * through a block or edge, or taking one back, has a price that grows with the trust in it. The
 * cheapest flow that cancels all imbalances is the repair.
 */
#include <math.h>

#include "graph/flow.h"
#include "match/infer/fit.h"
#include "match/model/weights.h"

/* Larger counts are repaired in larger units, so that no sum overflows. */
static const double largest_total = 0x1p56;

struct repair {
    struct pk_fit *fit;
    double unit;
    int64_t *supplies; /* For the world outside, then for the start and end of each block. */
    PK_VECTOR(struct pk_arc) arcs; /* For each block and edge, one to add and one to take away. */
    float *trusts;
};

static void repair_deinit(struct repair *repair) {
    free(repair->supplies);
    pk_vector_deinit(&repair->arcs);
    free(repair->trusts);
}

static uint32_t start_of(uint32_t block) { return block == PK_NONE || !block ? 0 : 2 * block; }
static uint32_t end_of(uint32_t block) { return block == PK_NONE ? 0 : 2 * block + 1; }

/* The largest count among the block's predecessors. */
static double upstream(const struct pk_fit *fit, uint32_t block) {
    double hottest = 0;
    PK_FOR_GROUP (i, &fit->in, block)
        if (fit->edges.items[i].from != PK_NONE)
            hottest = fmax(hottest, fit->blocks.items[fit->edges.items[i].from].count);
    return hottest;
}

static void snap_to_goal(struct repair *repair, const struct pk_fit_goal *goal) {
    struct pk_fit *const fit = repair->fit;
    const double sum = pk_fit_sum(fit, goal);
    const bool is_met = fabs(sum - goal->count) <= goal_tolerance * goal->count + 0.5;
    for (uint32_t i = 0; i < goal->member_count; i++) {
        const uint32_t block = fit->members.items[goal->first_member + i].block;
        double *const count = &fit->blocks.items[block].count;
        const bool is_residue = goal->count == 0 && *count < residue_share * upstream(fit, block);
        if (goal->ceiling_trust <= repair->trusts[block] || !(is_met || is_residue))
            continue;
        const double factor = goal->count > 0 ? goal->count / sum : 0;
        *count *= factor;
        repair->trusts[block] = goal->ceiling_trust / (goal->member_count > 1 ? 2.0F : 1.0F);
        PK_FOR_GROUP (edge, &fit->out, block)
            fit->edges.items[edge].flow *= factor;
        PK_FOR_GROUP (edge, &fit->in, block)
            fit->edges.items[edge].flow *= factor > 0;
    }
}

static struct pk_error *add_arcs(struct repair *repair, uint32_t from, uint32_t to, double estimate,
                                 uint32_t cost) {
    const int64_t amount = llround(estimate / repair->unit);
    repair->supplies[from] -= amount;
    repair->supplies[to] += amount;
    PK_TRY(pk_vector_push(&repair->arcs, (struct pk_arc){from, to, amount ? cost : 2 * cost + 1,
                                                         PK_UNLIMITED_CAPACITY}));
    return pk_vector_push(&repair->arcs, (struct pk_arc){to, from, cost, amount});
}

static double result(const struct repair *repair, size_t number) {
    const struct pk_arc *const arcs = repair->arcs.items + 2 * number;
    return (double)(arcs[1].capacity + arcs[0].flow - arcs[1].flow) * repair->unit;
}

struct pk_error *pk_fit_repair(struct pk_fit *fit) {
    PK_CLEANUP(repair_deinit) struct repair repair = {fit};
    PK_TRY(pk_allocate(&repair.supplies, 2 * fit->blocks.count));
    PK_TRY(pk_allocate(&repair.trusts, fit->blocks.count));
    for (size_t i = 0; i < fit->goals.count; i++)
        snap_to_goal(&repair, &fit->goals.items[i]);
    double total = 0;
    for (size_t i = 0; i < fit->blocks.count; i++)
        total += fit->blocks.items[i].count;
    repair.unit = fmax(ceil(total / largest_total), 1);
    for (uint32_t i = 0; i < fit->blocks.count; i++) {
        const double count = fit->blocks.items[i].count;
        const float cost = repair.trusts[i] * (float)(count > 0 ? TRUSTED_COST : COLD_COST);
        PK_TRY(add_arcs(&repair, start_of(i), end_of(i), count, (uint32_t)cost));
    }
    for (size_t i = 0; i < fit->edges.count; i++) {
        const struct pk_fit_edge *const edge = &fit->edges.items[i];
        const bool is_side_entry = edge->from == PK_NONE && edge->flow < 1;
        PK_TRY(add_arcs(&repair, end_of(edge->from), start_of(edge->to), edge->flow,
                        is_side_entry ? SIDE_ENTRY_COST : EDGE_COST));
    }
    PK_TRY(pk_min_cost_flow(repair.supplies, 2 * fit->blocks.count, repair.arcs.items,
                            repair.arcs.count));
    for (size_t i = 0; i < fit->blocks.count; i++)
        fit->blocks.items[i].count = result(&repair, i);
    for (size_t i = 0; i < fit->edges.count; i++)
        fit->edges.items[i].flow = result(&repair, fit->blocks.count + i);
    return NULL;
}
