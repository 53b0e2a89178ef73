#include "match/infer/infer.h"

#include <math.h>

#include "base/parallel.h"
#include "match/align/pairing.h"
#include "match/infer/evidence.h"
#include "match/model/weights.h"

/* How long a chain of new functions, each known only from its callers, is followed. */
enum { DEEPEST_NEW_CALLS = 8 };

struct work {
    struct pk_inference *inference;
    const struct pk_plan *plan;
    struct pk_match_program *new;
    PK_VECTOR(uint32_t) bodies; /* Those of this round. */
    double *arrivals;           /* By body that has no counts yet. */
    bool *is_done;
};

static void work_deinit(struct work *work) {
    pk_vector_deinit(&work->bodies);
    free(work->arrivals);
    free(work->is_done);
}

/* The body's specification that has counts, if it has just one. */
static const struct pk_spec *only_source(const struct pk_plan *plan, uint32_t body) {
    const struct pk_spec *only = NULL;
    PK_FOR_GROUP (i, &plan->body_specs, body) {
        if (plan->specs.items[i].kind == PK_SPEC_PASTED)
            continue;
        if (plan->specs.items[i].scale > 0 && only)
            return NULL;
        only = plan->specs.items[i].scale > 0 ? &plan->specs.items[i] : only;
    }
    return only;
}

/* Several bodies may draw on one old block at once. */
static void mark_used(struct work *work, uint32_t old_block) {
    __atomic_store_n(&work->inference->is_used[old_block], true, __ATOMIC_RELAXED);
}

static void copy_counts(struct work *work, uint32_t number, const struct pk_spec *spec) {
    const struct pk_match_program *const old = work->plan->old;
    struct pk_match_program *const new = work->new;
    const struct pk_match_body *const body = &new->bodies.items[number];
    const uint32_t old_first = old->bodies.items[old->instances.items[spec->old].body].first_block;
    double total = 0;
    for (uint32_t i = 0; i < body->block_count; i++) {
        const uint32_t from = old_first + i, to = body->first_block + i;
        new->blocks.items[to].count = old->blocks.items[from].count;
        mark_used(work, from);

        const uint32_t *old_edge = pk_group(&old->successors, from).items;
        PK_FOR_GROUP (edge, &new->successors, to) {
            const struct pk_match_edge *const twin = &old->edges.items[*old_edge++];
            total += new->edges.items[edge].count = twin->count;
            new->edges.items[edge].mispredicted = twin->mispredicted;
        }
        const uint32_t *old_call = pk_group(&old->block_calls, from).items;
        PK_FOR_GROUP (call, &new->block_calls, to)
            work->inference->call_origins[call] = *old_call++;
    }
    new->instances.items[body->root].entries = old->instances.items[spec->old].entries;
    work->inference->is_copied[number] = true;
    work->inference->grades[number].exact = total;
}

/* A block is matched as far as it meets its best goal. The rest of its count is inferred. */
static struct pk_error *grade(const struct pk_evidence *evidence, struct pk_grades *grades) {
    const struct pk_fit *const fit = &evidence->fit;
    PK_AUTO_FREE struct pk_grades *shares = NULL;
    PK_TRY(pk_allocate(&shares, fit->blocks.count));
    for (size_t i = 0; i < fit->goals.count; i++) {
        const struct pk_fit_goal *const goal = &fit->goals.items[i];
        const double sum = pk_fit_sum(fit, goal);
        const double met = sum > 0 ? fmin(sum, goal->count) / fmax(sum, goal->count) : 0;
        const bool is_exact = goal->ceiling_trust > least_exact_trust && goal->member_count == 1;
        for (uint32_t j = 0; j < goal->member_count; j++) {
            struct pk_grades *const share =
                &shares[fit->members.items[goal->first_member + j].block];
            double *const kind = is_exact ? &share->exact : &share->loose;
            *kind = fmax(*kind, met);
        }
    }
    for (size_t i = 0; i < fit->edges.count; i++) {
        if (evidence->edges.items[i].edge == PK_NONE)
            continue;
        const struct pk_fit_edge *const edge = &fit->edges.items[i];
        const struct pk_grades share = shares[edge->from];
        const double loose = share.exact > 0 ? 0 : share.loose;
        grades->exact += edge->flow * share.exact;
        grades->loose += edge->flow * loose;
        grades->inferred += edge->flow * (1 - share.exact - loose);
    }
    return NULL;
}

static void keep_results(struct work *work, const struct pk_evidence *evidence) {
    struct pk_match_program *const new = work->new;
    const struct pk_match_body *const body = &new->bodies.items[evidence->body];
    const struct pk_fit *const fit = &evidence->fit;
    new->instances.items[body->root].entries = fit->blocks.items[0].count;
    for (uint32_t i = 0; i < body->block_count; i++)
        new->blocks.items[body->first_block + i].count = fit->blocks.items[i + 1].count;
    for (size_t i = 0; i < fit->edges.count; i++) {
        const struct pk_evidence_edge source = evidence->edges.items[i];
        if (source.edge == PK_NONE)
            continue;
        struct pk_match_edge *const edge = &new->edges.items[source.edge];
        edge->count = fit->edges.items[i].flow;
        edge->mispredicted = edge->count * source.mispredicted_share;
    }
    for (size_t i = evidence->call_origins.count; i--;)
        work->inference->call_origins[evidence->call_origins.items[i].key] =
            (uint32_t)evidence->call_origins.items[i].value;
    for (size_t i = 0; i < evidence->used_blocks.count; i++)
        mark_used(work, evidence->used_blocks.items[i]);
}

/* Whether a specification of one of the kinds up to `last` gives the body counts. */
static bool has_counts(const struct pk_plan *plan, uint32_t body, enum pk_spec_kind last) {
    PK_FOR_GROUP (i, &plan->body_specs, body)
        if (plan->specs.items[i].scale > 0 && plan->specs.items[i].kind <= last)
            return true;
    return false;
}

static struct pk_error *infer_body(void *context, size_t task, unsigned worker) {
    (void)worker;
    struct work *const work = context;
    const uint32_t body = work->bodies.items[task];
    const struct pk_spec *const only = only_source(work->plan, body);
    if (only && only->scale == 1 && only->kind == PK_SPEC_KEPT &&
        work->plan->old->has_edge_counts && pk_is_same_code(work->plan, only)) {
        copy_counts(work, body, only);
        return NULL;
    }
    PK_CLEANUP(pk_evidence_deinit) struct pk_evidence evidence = {work->plan, body};
    PK_TRY(pk_evidence_from_sites(&evidence, work->arrivals[body]));
    PK_TRY(pk_evidence_from_blocks(&evidence));
    PK_TRY(pk_fit_estimate(&evidence.fit));
    PK_TRY(pk_fit_repair(&evidence.fit));
    keep_results(work, &evidence);
    return grade(&evidence, &work->inference->grades[body]);
}

/* Functions that are new wait for their callers. One that never ran stays cold, whatever has been
 * inferred of its callers. */
static struct pk_error *choose_bodies(struct work *work, bool is_first) {
    const struct pk_match_program *const new = work->new;
    work->bodies.count = 0;
    for (uint32_t i = 0; i < new->bodies.count; i++) {
        const bool is_called =
            work->arrivals[i] > 0 && !work->plan->is_cold[new->bodies.items[i].root];
        if (work->is_done[i] || !new->bodies.items[i].block_count ||
            !(is_called || has_counts(work->plan, i, is_first ? PK_SPEC_OUTLINED : PK_SPEC_CLONED)))
            continue;
        work->is_done[i] = true;

        PK_TRY(pk_vector_push(&work->bodies, i));
    }
    return NULL;
}

/* Adds the targets of the calls of this round's bodies. */
static struct pk_error *follow_calls(struct work *work) {
    struct pk_match_program *const new = work->new;
    const size_t first = new->targets.count;
    for (size_t i = 0; i < work->bodies.count; i++)
        PK_TRY(pk_infer_calls(work->inference, work->plan, new, work->bodies.items[i]));
    for (size_t i = first; i < new->targets.count; i++) {
        const struct pk_match_target *const target = &new->targets.items[i];
        if (target->callee != PK_NONE)
            work->arrivals[new->instances.items[target->callee].body] += target->count;
    }
    return NULL;
}

struct pk_error *pk_infer(struct pk_inference *inference, const struct pk_plan *plan,
                          struct pk_match_program *new, uint64_t threads) {
    PK_TRY(pk_allocate(&inference->grades, new->bodies.count));
    PK_TRY(pk_allocate(&inference->is_copied, new->bodies.count));
    PK_TRY(pk_allocate_rows(&inference->call_origins, new->calls.count));
    PK_TRY(pk_allocate(&inference->is_used, plan->old->blocks.count));
    PK_CLEANUP(work_deinit) struct work work = {inference, plan, new};
    PK_TRY(pk_allocate(&work.arrivals, new->bodies.count));

    PK_TRY(pk_allocate(&work.is_done, new->bodies.count));
    for (unsigned depth = 0; depth <= DEEPEST_NEW_CALLS; depth++) {
        PK_TRY(choose_bodies(&work, !depth));
        PK_TRY(pk_parallel_for(threads, work.bodies.count, infer_body, &work));
        PK_TRY(follow_calls(&work));
    }
    return NULL;
}

void pk_inference_deinit(struct pk_inference *inference) {
    free(inference->grades);

    free(inference->is_copied);
    free(inference->call_origins);
    free(inference->is_used);
}
