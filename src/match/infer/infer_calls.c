#include <math.h>

#include "match/infer/infer.h"
#include "match/model/weights.h"

struct targets {
    struct pk_match_target *items; /* With new roots for callees, in any order and with repeats. */
    size_t count, capacity;
};

/* A callee that the new site calls directly, or inlines, no longer takes its indirect call. */
static bool is_promoted(const struct pk_match_program *new, uint32_t site, uint32_t root) {
    if (root == PK_NONE || new->has_lines || new->sites.items[site].id == PK_UNKNOWN_SITE)
        return false;
    PK_FOR_GROUP (child, &new->site_children, site)
        if (new->instances.items[child].function == new->instances.items[root].function)
            return true;
    PK_FOR_GROUP (call, &new->site_calls, site)
        if (new->calls.items[call].callee == root)
            return true;
    return false;
}

static struct pk_error *add_target(const struct pk_plan *plan, uint32_t site,
                                   struct pk_match_target old, double scale,
                                   struct targets *found) {
    const uint32_t root =
        old.callee == PK_NONE ? PK_NONE : plan->counterparts->new_roots[old.callee];
    if (!(scale * old.count > 0) || is_promoted(plan->new, site, root))
        return NULL;
    return pk_vector_push(found, (struct pk_match_target){
                                     scale * old.count, scale * old.mispredicted, .callee = root});
}

static struct pk_error *find_by_site(const struct pk_plan *plan, uint32_t site,
                                     struct targets *found) {
    const struct pk_match_program *const old = plan->old;
    PK_FOR_GROUP (i, &plan->site_ties, site) {
        const struct pk_tie *const tie = &plan->ties.items[i];
        if (tie->old == PK_NONE)
            continue;
        const double scale =
            fmax(plan->specs.items[plan->links.items[tie->link].spec].scale, borrowed_scale);
        PK_FOR_GROUP (j, &old->site_targets, tie->old) {
            /* Other calls share a line. */
            const struct pk_match_target target = old->targets.items[j];
            if (!old->has_lines || !old->calls.items[target.call].target)
                PK_TRY(add_target(plan, site, target, scale, found));
        }
        PK_FOR_GROUP (child, &old->site_children, tie->old) {
            const struct pk_match_target inlined = {old->instances.items[child].entries,
                                                    .callee = child};
            PK_TRY(add_target(plan, site, inlined, scale, found));
        }
    }
    return NULL;
}

static struct pk_error *find_by_origin(const struct pk_plan *plan, uint32_t site, uint32_t origin,
                                       struct targets *found) {
    if (origin != PK_NONE)
        PK_FOR_GROUP (i, &plan->old->call_targets, origin)
            PK_TRY(add_target(plan, site, plan->old->targets.items[i], 1, found));
    return NULL;
}

/* Rounds the running sum, so that the parts add up to `count`. */
static struct pk_error *share_out(struct pk_match_program *new, uint32_t call, double count,
                                  const struct targets *found) {
    double total = 0, sum = 0, given = 0;
    for (size_t i = 0; i < found->count; i++)
        total += found->items[i].count;
    for (size_t i = 0; i < found->count; i++) {
        const struct pk_match_target *const target = &found->items[i];
        sum += target->count;
        const double part = round(count * (sum / total)) - given;
        given += part;
        if (part > 0)
            PK_TRY(pk_vector_push(
                &new->targets,
                (struct pk_match_target){part, round(part * (target->mispredicted / target->count)),
                                         new->calls.items[call].site, call, target->callee}));
    }
    return NULL;
}

static double count_of(const struct pk_match_program *new, const struct pk_match_call *call) {
    double count = new->blocks.items[call->block].count;
    if (call->is_conditional)
        PK_FOR_GROUP (edge, &new->successors, call->block)
            count -= new->edges.items[edge].count;
    return count;
}

static struct pk_error *infer_call(const struct pk_inference *inference, const struct pk_plan *plan,
                                   struct pk_match_program *new, uint32_t number,
                                   struct targets *found) {
    const struct pk_match_call *const call = &new->calls.items[number];
    const uint32_t origin = inference->call_origins[number];
    const bool is_copied = inference->is_copied[new->blocks.items[call->block].body];
    struct pk_match_target direct = {0, .callee = call->callee};
    if (origin != PK_NONE) {
        PK_FOR_GROUP (i, &plan->old->call_targets, origin) {
            direct.count += plan->old->targets.items[i].count;
            direct.mispredicted += plan->old->targets.items[i].mispredicted;
        }
    }
    const double count = is_copied ? direct.count : count_of(new, call);
    if (count <= 0)
        return NULL;
    found->count = 0;
    if (!call->target && !is_copied)
        PK_TRY(find_by_site(plan, call->site, found));
    if (!call->target && !found->count)
        PK_TRY(find_by_origin(plan, call->site, origin, found));
    direct.count = fmax(direct.count, 1);
    if (!found->count)
        PK_TRY(pk_vector_push(found, direct));
    return share_out(new, number, count, found);
}

struct pk_error *pk_infer_calls(const struct pk_inference *inference, const struct pk_plan *plan,
                                struct pk_match_program *new, uint32_t body) {
    PK_AUTO_FREE struct targets found = {0};
    const struct pk_match_body *const row = &new->bodies.items[body];
    for (uint32_t block = row->first_block; block < row->first_block + row->block_count; block++)
        PK_FOR_GROUP (call, &new->block_calls, block)
            PK_TRY(infer_call(inference, plan, new, call, &found));
    return NULL;
}
