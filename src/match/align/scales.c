/*
 * The scales of an old instance add up to one, so what stays out of line is what inlining leaves.
 * That in turn scales the calls that it inlines. Recursion makes this circular, hence the damping.
 */
#include <math.h>

#include "match/align/plan.h"

/* Chains of calls settle in a few full steps. Only recursion needs the smaller ones. */
enum { UNDAMPED_ROUNDS = 16, MOST_ROUNDS = 100 };
static const double damping = 0.3, negligible = 1e-9;

/* For each old instance, the sum of the scales of its links. */
static void sum_placed(const struct pk_plan *plan, double *placed) {
    memset(placed, 0, plan->old->instances.count * sizeof *placed);
    for (size_t i = 0; i < plan->links.count; i++) {
        /* Pasted code is only a guess, so it takes no counts away from the callee. */
        const struct pk_spec *const spec = &plan->specs.items[plan->links.items[i].spec];
        placed[plan->links.items[i].old] += spec->kind == PK_SPEC_PASTED ? 0 : spec->scale;
    }
}

static double next_scale(const struct pk_plan *plan, const struct pk_groups *feeds,
                         const double *placed, uint32_t number, double step) {
    const struct pk_spec *const spec = &plan->specs.items[number];
    if (spec->kind == PK_SPEC_KEPT || spec->kind == PK_SPEC_OUTLINED || spec->kind == PK_SPEC_MOVED)
        return spec->scale + step * (1 - placed[spec->old]);
    double scale = 0;
    PK_FOR_GROUP (i, feeds, number)
        scale += plan->feeds.items[i].share * plan->specs.items[plan->feeds.items[i].caller].scale;
    return scale;
}

struct pk_error *pk_plan_solve_scales(struct pk_plan *plan) {
    PK_CLEANUP(pk_groups_deinit) struct pk_groups feeds = {0};
    PK_TRY(pk_group_by(&feeds, plan->specs.count, &plan->feeds, spec));
    PK_AUTO_FREE double *placed = NULL;
    PK_TRY(pk_allocate(&placed, plan->old->instances.count));
    double largest_change = 1;
    for (unsigned round = 0; round < MOST_ROUNDS && largest_change > negligible; round++) {
        largest_change = 0;
        for (uint32_t i = 0; i < plan->specs.count; i++) {
            double scale =
                next_scale(plan, &feeds, placed, i, round < UNDAMPED_ROUNDS ? 1 : damping);
            if (scale < negligible || scale > 1 - negligible)
                scale = scale > 0.5;
            largest_change = fmax(largest_change, fabs(scale - plan->specs.items[i].scale));
            plan->specs.items[i].scale = scale;
        }
        sum_placed(plan, placed);
    }
    return NULL;
}
