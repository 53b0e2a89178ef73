/*
 * Iterative proportional fitting. Each goal scales its blocks towards its sum, and each block
 * scales its edges towards balance, over and over. Scaling keeps the proportions that nothing
 * contradicts, and a step is bounded, so one wrong goal is outvoted however wrong it is.
 * Minimum-cost flow could not do this part: it has no way to state a sum, and it sends all doubtful
 * flow down one path.
 */
#include "match/infer/fit.h"
#include "match/model/weights.h"

#include <math.h>

/* Sweeps in all, before loops are refilled, and while goals fade; turns of a refilled loop. */
enum { SWEEPS = 120, SETTLING_SWEEPS = 20, COOLING_SWEEPS = 40, LOOP_PASSES = 24 };

/* No flow is quite zero, or it could never be scaled up. */
static const double least_flow = 1e-4;

static double larger(double a, double b) { return a > b ? a : b; }
static double smaller(double a, double b) { return a < b ? a : b; }

/* The blocks in reverse postorder, so that only a loop leads backwards. */
static struct pk_error *order_blocks(const struct pk_fit *fit, uint32_t *order) {
    PK_AUTO_FREE bool *is_seen = NULL;
    PK_TRY(pk_allocate(&is_seen, fit->blocks.count));
    struct visit {
        uint32_t block, edges_done;
    };
    PK_AUTO_VECTOR(struct visit) path = {0};
    size_t left = fit->blocks.count;
    for (uint32_t start = 0; start < fit->blocks.count; start++) {
        if (!is_seen[start])
            PK_TRY(pk_vector_push(&path, (struct visit){start}));
        is_seen[start] = true;
        while (path.count) {
            struct visit *const last = &path.items[path.count - 1];
            const struct pk_group edges = pk_group(&fit->out, last->block);
            if (last->edges_done == edges.count) {
                order[--left] = path.items[--path.count].block;
                continue;
            }
            const uint32_t next = fit->edges.items[edges.items[last->edges_done++]].to;
            if (next != PK_NONE && !is_seen[next]) {
                is_seen[next] = true;
                PK_TRY(pk_vector_push(&path, (struct visit){next}));
            }
        }
    }
    return NULL;
}

/* Guesses each block that has a goal of its own, and bounds those that share one. */
static void read_goals(struct pk_fit *fit, double *bounds) {
    for (size_t i = 0; i < fit->blocks.count; i++)
        bounds[i] = INFINITY;
    for (size_t i = 0; i < fit->goals.count; i++) {
        const struct pk_fit_goal *const goal = &fit->goals.items[i];
        for (uint32_t j = 0; goal->ceiling_trust >= goal->trust && j < goal->member_count; j++) {
            const struct pk_fit_member member = fit->members.items[goal->first_member + j];
            bounds[member.block] = smaller(bounds[member.block], goal->count / member.copies);
            if (goal->member_count == 1)
                fit->blocks.items[member.block].guess = goal->count / member.copies;
        }
    }
}

/* What an edge would take of `count`, if that can be told from where it leads. Else negative. */
static double claim(const struct pk_fit *fit, const double *bounds, const struct pk_fit_edge *edge,
                    double count) {
    if (edge->share >= 0)
        return edge->share * count;
    if (edge->to == PK_NONE)
        return -1;
    const struct pk_fit_block *const to = &fit->blocks.items[edge->to];
    if (to->guess >= 0)
        return smaller(to->guess, count);
    if (bounds[edge->to] < count / 2)
        return bounds[edge->to];
    return -1;
}

static void divide(struct pk_fit *fit, const double *bounds, uint32_t block, double count) {
    double claimed = 0, unknown = 0;
    PK_FOR_GROUP (i, &fit->out, block) {
        struct pk_fit_edge *const edge = &fit->edges.items[i];
        edge->flow = claim(fit, bounds, edge, count);
        claimed += larger(edge->flow, 0);
        unknown += edge->flow < 0 ? edge->weight : 0;
    }
    const double rest =
        unknown > 0 ? larger(count - claimed, least_unknown_share * smaller(unknown, 1) * count)
                    : 0;
    const double scale = claimed + rest > 0 ? count / (claimed + rest) : 0;
    PK_FOR_GROUP (i, &fit->out, block) {
        struct pk_fit_edge *const edge = &fit->edges.items[i];
        edge->flow = larger(scale * (edge->flow < 0 ? rest * edge->weight / unknown : edge->flow),
                            least_flow);
    }
}

static double arrivals(const struct pk_fit *fit, uint32_t block) {
    double sum = 0;
    PK_FOR_GROUP (edge, &fit->in, block)
        sum += fit->edges.items[edge].flow;
    return sum;
}

/* The second pass gives the head of a loop what comes round from a block whose count is known. */
static void guess_flows(struct pk_fit *fit, const uint32_t *order, const double *bounds) {
    for (size_t i = 0; i < fit->edges.count; i++) {
        struct pk_fit_edge *const edge = &fit->edges.items[i];
        edge->flow =
            edge->from == PK_NONE ? larger(fit->blocks.items[edge->to].guess, least_flow) : 0;
    }
    for (unsigned pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < fit->blocks.count; i++) {
            const uint32_t block = order[i];
            const double guess = fit->blocks.items[block].guess;
            divide(fit, bounds, block,
                   guess >= 0 ? guess : smaller(arrivals(fit, block), bounds[block]));
        }
    }
}

/*
 * Balance says nothing of how often a loop goes round. So where no goal does either, the loop is
 * emptied, and filled again from what now enters it, a round with each pass.
 */
static void refill_unknown_blocks(struct pk_fit *fit, const uint32_t *order, const double *bounds) {
    for (unsigned pass = 0; pass <= LOOP_PASSES; pass++) {
        for (size_t i = 0; i < fit->blocks.count; i++) {
            const uint32_t block = order[i];
            if (block && fit->blocks.items[block].guess < 0 && bounds[block] == INFINITY)
                divide(fit, bounds, block, pass ? arrivals(fit, block) : 0);
        }
    }
}

/* From -1 to 1. */
static double gap(double have, double want) { return (want - have) / (want + have); }

/* The factor that closes the whole gap if `strength` is one, and a bounded part of it if less. */
static double step(double gap, double strength) {
    return (1 + strength * gap) / (1 - strength * gap);
}

static double departures(const struct pk_fit *fit, uint32_t block) {
    double sum = 0;
    PK_FOR_GROUP (edge, &fit->out, block)
        sum += fit->edges.items[edge].flow;
    return sum;
}

static void scale_flow(struct pk_fit_edge *edge, double factor) {
    edge->flow = larger(edge->flow * factor, least_flow);
}

/* Scales the blocks of a goal towards it, and returns by how much they moved. */
static double pursue(struct pk_fit *fit, const struct pk_fit_goal *goal, double strength) {
    const struct pk_fit_member *const members = fit->members.items + goal->first_member;
    double sum = 0;
    for (uint32_t i = 0; i < goal->member_count; i++)
        sum += members[i].copies * departures(fit, members[i].block);
    const double trust = sum < goal->count ? goal->trust : goal->ceiling_trust;
    const double factor = step(gap(sum, goal->count), goal_strength * trust * strength);
    for (uint32_t i = 0; i < goal->member_count; i++)
        PK_FOR_GROUP (edge, &fit->out, members[i].block)
            scale_flow(&fit->edges.items[edge], factor);
    return fabs(sum * (factor - 1));
}

static void follow_shares(struct pk_fit *fit, uint32_t block, double strength) {
    const double count = departures(fit, block);
    PK_FOR_GROUP (i, &fit->out, block) {
        struct pk_fit_edge *const edge = &fit->edges.items[i];
        if (edge->share >= 0)
            scale_flow(edge, step(gap(edge->flow, edge->share * count), strength));
    }
}

/* Returns how far the flows in and out were apart. */
static double balance(struct pk_fit *fit, uint32_t block) {
    struct pk_fit_edge *const edges = fit->edges.items;
    double in = least_flow, out = least_flow;
    PK_FOR_GROUP (i, &fit->in, block)
        in += edges[i].from == block ? 0 : edges[i].flow;
    PK_FOR_GROUP (i, &fit->out, block)
        out += edges[i].to == block ? 0 : edges[i].flow;
    const double factor = sqrt(out / in), inverse = 1 / factor;
    PK_FOR_GROUP (i, &fit->in, block)
        scale_flow(&edges[i], factor);
    PK_FOR_GROUP (i, &fit->out, block)
        scale_flow(&edges[i], inverse);
    return fabs(in - out);
}

static double sweep(struct pk_fit *fit, const uint32_t *order, unsigned number) {
    /* Goals and shares fade at the end, so that the flow ends balanced. */
    const double strength = smaller((double)(SWEEPS - number) / (double)COOLING_SWEEPS, 1);
    double error = 0;
    for (size_t i = 0; i < fit->goals.count; i++)
        error += pursue(fit, &fit->goals.items[i], strength);
    for (size_t i = 0; i < fit->blocks.count; i++) {
        const uint32_t block = order[number % 2 ? fit->blocks.count - 1 - i : i];
        const float trust = fit->blocks.items[block].edge_trust;
        if (trust > 0)
            follow_shares(fit, block, share_strength * trust * strength);
        if (block)
            error += balance(fit, block);
    }
    return error;
}

struct pk_error *pk_fit_estimate(struct pk_fit *fit) {
    PK_TRY(pk_group_by(&fit->out, fit->blocks.count, &fit->edges, from));
    PK_TRY(pk_group_by(&fit->in, fit->blocks.count, &fit->edges, to));
    PK_AUTO_FREE uint32_t *order = NULL;
    PK_TRY(pk_allocate(&order, fit->blocks.count));
    PK_TRY(order_blocks(fit, order));
    PK_AUTO_FREE double *bounds = NULL;
    PK_TRY(pk_allocate(&bounds, fit->blocks.count));
    read_goals(fit, bounds);
    guess_flows(fit, order, bounds);
    for (unsigned i = 0; i < SETTLING_SWEEPS; i++)
        sweep(fit, order, i);
    refill_unknown_blocks(fit, order, bounds);
    /* Well under one count, beyond what the least flows of the edges add. */
    const double close_enough = 0.2 + 10 * least_flow * (double)fit->edges.count;
    for (unsigned i = SETTLING_SWEEPS; i < SWEEPS && sweep(fit, order, i) > close_enough; i++)
        continue;
    for (uint32_t i = 0; i < fit->blocks.count; i++)
        fit->blocks.items[i].count = departures(fit, i);
    return NULL;
}

void pk_fit_scale(struct pk_fit *fit, double factor) {
    for (size_t i = 0; i < fit->blocks.count; i++)
        fit->blocks.items[i].count *= factor;
    for (size_t i = 0; i < fit->edges.count; i++)
        fit->edges.items[i].flow *= factor;
    for (size_t i = 0; i < fit->goals.count; i++)
        fit->goals.items[i].count *= factor;
}

double pk_fit_sum(const struct pk_fit *fit, const struct pk_fit_goal *goal) {
    double sum = 0;
    for (uint32_t i = 0; i < goal->member_count; i++) {
        const struct pk_fit_member member = fit->members.items[goal->first_member + i];
        sum += member.copies * fit->blocks.items[member.block].count;
    }
    return sum;
}

void pk_fit_deinit(struct pk_fit *fit) {
    pk_vector_deinit(&fit->blocks);
    pk_vector_deinit(&fit->edges);
    pk_vector_deinit(&fit->goals);
    pk_vector_deinit(&fit->members);
    pk_groups_deinit(&fit->out);
    pk_groups_deinit(&fit->in);
}
