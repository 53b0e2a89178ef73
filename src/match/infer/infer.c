#include "match/infer/infer.h"

#include <math.h>

#include "base/parallel.h"
#include "match/align/pairing.h"
#include "match/infer/demand.h"
#include "match/infer/evidence.h"
#include "match/infer/loops.h"
#include "match/infer/odds.h"
#include "match/model/weights.h"

/* How long a chain of new functions, each known only from its callers, is followed. */
enum { DEEPEST_NEW_CALLS = 8 };

struct infer_worker {
    struct pk_pairing pairing;
    char apart[64]; /* Keeps the next worker off these cache lines. */
};

struct work {
    struct pk_inference *inference;
    const struct pk_plan *plan;
    struct pk_match_program *new;
    PK_VECTOR(uint32_t) bodies;      /* Those of this round. */
    PK_VECTOR(struct pk_pair) queue; /* The same, largest first, so that threads end together. */
    PK_VECTOR(struct infer_worker) workers;
    double *arrivals;  /* By body that has no counts yet. */
    double *old_calls; /* By old root, in IR. */
    double *factors;   /* By body, once their counts are resized. */
    bool *is_done;
};

static void work_deinit(struct work *work) {
    pk_vector_deinit(&work->bodies);
    pk_vector_deinit(&work->queue);
    for (size_t i = 0; i < work->workers.count; i++)
        pk_pairing_deinit(&work->workers.items[i].pairing);
    pk_vector_deinit(&work->workers);
    free(work->arrivals);
    free(work->old_calls);
    free(work->factors);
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

static void note_origin(struct work *work, uint32_t block, uint32_t old_block) {
    const struct pk_match_block *const old = work->plan->old->blocks.items;
    uint32_t *const origin = &work->inference->block_origins[block];
    if (*origin == PK_NONE || old[*origin].count < old[old_block].count)
        *origin = old_block;
    /* Several bodies may draw on one old block at once. */
    __atomic_store_n(&work->inference->is_used[old_block], true, __ATOMIC_RELAXED);
}

/* What a block adds to the profile that is written: its counters, or else its edges. */
static double weight_of(const struct pk_match_program *new, uint32_t block) {
    if (new->is_ir)
        return pk_counted_in_block(new, block);
    double sum = 0;
    PK_FOR_GROUP (edge, &new->successors, block)
        sum += new->edges.items[edge].count;
    return sum;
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
        note_origin(work, to, from);
        const uint32_t *old_edge = pk_group(&old->successors, from).items;
        PK_FOR_GROUP (edge, &new->successors, to) {
            const struct pk_match_edge *const twin = &old->edges.items[*old_edge++];
            new->edges.items[edge].count = twin->count;
            new->edges.items[edge].mispredicted = twin->mispredicted;
        }
        const uint32_t *old_call = pk_group(&old->block_calls, from).items;
        PK_FOR_GROUP (call, &new->block_calls, to)
            work->inference->call_origins[call] = *old_call++;
        total += weight_of(new, to);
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
    const struct pk_match_program *const new = evidence->plan->new;
    const struct pk_match_body *const body = &new->bodies.items[evidence->body];
    for (uint32_t i = 0; i < body->block_count; i++) {
        const struct pk_grades share = shares[i + 1];
        const double weight = weight_of(new, body->first_block + i);
        const double loose = share.exact > 0 ? 0 : share.loose;
        grades->exact += weight * share.exact;
        grades->loose += weight * loose;
        grades->inferred += weight * (1 - share.exact - loose);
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
    for (size_t i = 0; i < evidence->block_origins.count; i++)
        note_origin(work, (uint32_t)evidence->block_origins.items[i].key,
                    (uint32_t)evidence->block_origins.items[i].value);
}

/* Whether a specification of one of the kinds up to `last` gives the body counts. */
static bool has_counts(const struct pk_plan *plan, uint32_t body, enum pk_spec_kind last) {
    PK_FOR_GROUP (i, &plan->body_specs, body)
        if (plan->specs.items[i].scale > 0 && plan->specs.items[i].kind <= last)
            return true;
    return false;
}

static struct pk_error *infer_body(void *context, size_t task, unsigned worker) {
    struct work *const work = context;
    const uint32_t body = (uint32_t)work->queue.items[task].value;
    const struct pk_spec *const only = only_source(work->plan, body);
    if (!work->factors && only && only->scale == 1 && only->kind == PK_SPEC_KEPT &&
        work->plan->old->has_edge_counts && pk_is_same_code(work->plan, only)) {
        copy_counts(work, body, only);
        return NULL;
    }
    PK_CLEANUP(pk_evidence_deinit)
    struct pk_evidence evidence = {work->plan, body, &work->workers.items[worker].pairing};
    PK_TRY(pk_evidence_from_sites(&evidence, work->arrivals[body]));
    PK_TRY(pk_evidence_from_blocks(&evidence));
    PK_TRY(pk_fit_estimate(&evidence.fit));
    if (work->factors)
        pk_fit_scale(&evidence.fit, work->factors[body]);
    PK_TRY(pk_fit_repair(&evidence.fit));
    keep_results(work, &evidence);
    return grade(&evidence, &work->inference->grades[body]);
}

static struct pk_error *infer_bodies(struct work *work) {
    work->queue.count = 0;
    for (size_t i = 0; i < work->bodies.count; i++) {
        const uint32_t body = work->bodies.items[i];
        PK_TRY(pk_vector_push(&work->queue,
                              (struct pk_pair){~work->new->bodies.items[body].block_count, body}));
    }
    PK_TRY(pk_sort_pairs(work->queue.items, work->queue.count));
    return pk_parallel_for(work->workers.count, work->queue.count, infer_body, work);
}

/*
 * A function that never ran stays cold, since calls of it may be only guessed. IR is exact enough
 * to believe them, unless it was called before too: then the code that runs is a library's copy.
 */
static bool stays_cold(const struct work *work, uint32_t root) {
    const struct pk_plan *const plan = work->plan;
    if (!plan->is_cold[root] || !work->old_calls)
        return plan->is_cold[root];
    const uint32_t function =
        plan->counterparts->old_functions[plan->new->instances.items[root].function];
    const uint32_t old = function == PK_NONE ? PK_NONE : plan->old->functions.items[function].root;
    return old != PK_NONE && work->old_calls[old] > 0;
}

/* Functions that are new wait for their callers. */
static struct pk_error *choose_bodies(struct work *work, bool is_first) {
    const struct pk_match_program *const new = work->new;
    work->bodies.count = 0;
    for (uint32_t i = 0; i < new->bodies.count; i++) {
        const bool is_called =
            work->arrivals[i] > 0 && !stays_cold(work, new->bodies.items[i].root);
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
        const uint32_t body =
            target->callee == PK_NONE ? PK_NONE : new->instances.items[target->callee].body;
        if (body != PK_NONE && !work->is_done[body])
            work->arrivals[body] += target->count;
    }
    return NULL;
}

/* Infers once more the bodies that are now called more often. Their targets stay as they are. */
static struct pk_error *resize_bodies(struct work *work) {
    struct pk_grades *const grades = work->inference->grades;
    const size_t count = work->new->bodies.count;
    PK_TRY(pk_allocate(&work->factors, count));
    PK_TRY(pk_find_demand(work->plan, work->inference, work->old_calls, work->factors));
    work->bodies.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (work->factors[i] == 1)
            continue;
        grades[i] = (struct pk_grades){0};
        work->inference->is_copied[i] = false;
        PK_TRY(pk_vector_push(&work->bodies, i));
    }
    PK_TRY(infer_bodies(work));
    for (size_t i = 0; i < work->bodies.count; i++) {
        struct pk_grades *const grade = &grades[work->bodies.items[i]];
        const double factor = work->factors[work->bodies.items[i]];
        const double matched = grade->exact + grade->loose, kept = 1 / factor;
        *grade = (struct pk_grades){0, kept * matched, grade->inferred + (1 - kept) * matched};
    }
    return NULL;
}

struct pk_error *pk_infer(struct pk_inference *inference, const struct pk_plan *plan,
                          struct pk_match_program *new, uint64_t threads) {
    PK_TRY(pk_allocate(&inference->grades, new->bodies.count));
    PK_TRY(pk_allocate(&inference->is_copied, new->bodies.count));
    PK_TRY(pk_allocate_rows(&inference->call_origins, new->calls.count));
    PK_TRY(pk_allocate_rows(&inference->block_origins, new->blocks.count));
    PK_TRY(pk_allocate(&inference->is_used, plan->old->blocks.count));
    PK_CLEANUP(work_deinit) struct work work = {inference, plan, new};
    PK_TRY(pk_vector_extend(&work.workers, pk_thread_count(threads, new->bodies.count)));
    PK_TRY(pk_allocate(&work.arrivals, new->bodies.count));
    PK_TRY(pk_allocate(&work.is_done, new->bodies.count));
    if (new->is_ir) {
        PK_TRY(pk_mark_loop_exits(new));
        PK_TRY(pk_learn_odds(plan->old, new));
        PK_TRY(pk_allocate(&work.old_calls, plan->old->instances.count));
        pk_count_calls(plan->old, work.old_calls);
    }
    for (unsigned depth = 0; depth <= DEEPEST_NEW_CALLS; depth++) {
        PK_TRY(choose_bodies(&work, !depth));
        PK_TRY(infer_bodies(&work));
        PK_TRY(follow_calls(&work));
    }
    return new->is_ir ? resize_bodies(&work) : NULL;
}

void pk_inference_deinit(struct pk_inference *inference) {
    free(inference->grades);

    free(inference->is_copied);
    free(inference->call_origins);
    free(inference->block_origins);
    free(inference->is_used);
}
