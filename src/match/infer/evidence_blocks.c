#include <math.h>

#include "match/infer/evidence.h"
#include "match/model/weights.h"

/* What the old blocks that are paired with a new one say of it, each times its scale. */
struct ballot {
    double count, trust, weight; /* From the specifications of one new instance. */
    uint32_t instance;
    const struct pk_spec *spec;    /* The last of them. */
    double best_count, best_trust; /* From the instance that is surest. */
    double departures, exits, edge_trust;
    bool has_goal;
};

struct edge_ballot {
    double count, mispredicted;
    bool is_known;
};

struct poll {
    struct pk_evidence *evidence;
    const struct pk_match_program *old, *new;
    const struct pk_match_body *body;
    uint32_t first_edge;
    struct ballot *blocks;
    struct edge_ballot *edges;
    uint32_t *old_edges;
};

static void poll_deinit(struct poll *poll) {
    free(poll->blocks);
    free(poll->edges);
    free(poll->old_edges);
}

static void vote_on_edges(struct poll *poll, const struct pk_pairing *pairing,
                          struct pk_block_pair pair, double scale, float trust) {
    const struct pk_group edges = pk_group(&poll->new->successors, pair.new);
    const struct pk_match_block *const old = &poll->old->blocks.items[pair.old];
    const size_t found = pk_pair_edges(pairing, poll->evidence->plan, pair, poll->old_edges);
    if (old->count == 0 || 2 * found <= edges.count || !poll->old->has_edge_counts)
        return;
    double departures = 0;
    PK_FOR_GROUP (edge, &poll->old->successors, pair.old)
        departures += poll->old->edges.items[edge].count;
    /* Sampling explains a small gap to the departures. A large one is a longjmp or a throw. */
    const bool leaves = poll->new->blocks.items[pair.new].is_sink
                            ? old->is_sink
                            : departures < old->count / 2 && !old->is_sink &&
                                  pk_group(&poll->new->block_calls, pair.new).count;
    const double exits = leaves ? old->count - departures : 0;
    struct ballot *const ballot = &poll->blocks[pair.new - poll->body->first_block];
    ballot->departures += scale * (departures + exits);
    ballot->exits += scale * exits;
    ballot->edge_trust += scale * (departures + exits) * trust;
    for (size_t i = 0; i < edges.count; i++) {
        if (poll->old_edges[i] == PK_NONE)
            continue;
        struct edge_ballot *const edge = &poll->edges[edges.items[i] - poll->first_edge];
        edge->count += scale * poll->old->edges.items[poll->old_edges[i]].count;
        edge->mispredicted += scale * poll->old->edges.items[poll->old_edges[i]].mispredicted;
        edge->is_known = true;
    }
}

static struct pk_error *note_origins(struct poll *poll, struct pk_block_pair pair) {
    const struct pk_group old = pk_group(&poll->old->block_calls, pair.old);
    const struct pk_group new = pk_group(&poll->new->block_calls, pair.new);
    for (size_t i = 0; old.count == new.count && i < new.count; i++)
        PK_TRY(pk_vector_push(&poll->evidence->call_origins,
                              (struct pk_pair){new.items[i], old.items[i]}));
    return pk_vector_push(&poll->evidence->block_origins, (struct pk_pair){pair.new, pair.old});
}

/* `weight` is the specification's share of all that feeds its new instance. */
static struct pk_error *vote_on_blocks(struct poll *poll, const struct pk_spec *spec,
                                       double weight) {
    struct pk_pairing *const pairing = poll->evidence->pairing;
    PK_TRY(pk_pair_blocks(pairing, poll->evidence->plan, spec));
    const bool is_borrowed = weight == 0;
    for (size_t i = 0; i < pairing->pairs.count; i++) {
        const struct pk_block_pair pair = pairing->pairs.items[i];
        const float trust =
            pair.trust * (is_borrowed ? borrowed_trust : sqrtf(pk_spec_trust(spec)));
        vote_on_edges(poll, pairing, pair, is_borrowed ? borrowed_scale : spec->scale, trust);
        PK_TRY(note_origins(poll, pair));
        if (is_borrowed || pair.is_copy)
            continue;
        struct ballot *const ballot = &poll->blocks[pair.new - poll->body->first_block];
        if (ballot->instance != spec->new)
            ballot->count = ballot->trust = ballot->weight = 0;
        ballot->instance = spec->new;
        ballot->count += spec->scale * poll->old->blocks.items[pair.old].count;
        if (ballot->spec != spec) {
            ballot->trust += weight * pair.trust * pk_spec_trust(spec);
            ballot->weight += weight;
        }
        ballot->spec = spec;
        if (ballot->trust * ballot->weight >= ballot->best_trust) {
            ballot->best_trust = ballot->trust * ballot->weight;
            ballot->best_count = ballot->count;
        }
    }
    return NULL;
}

static double weight_of(const struct pk_plan *plan, const struct pk_spec *spec) {
    return spec->kind == PK_SPEC_PASTED ? 0
                                        : spec->scale * plan->old->instances.items[spec->old].heat;
}

/* Specifications of one instance add up. Those of nested instances only repeat each other. */
static struct pk_error *vote(struct poll *poll) {
    const struct pk_plan *const plan = poll->evidence->plan;
    PK_AUTO_VECTOR(struct pk_pair) specs = {0};
    PK_FOR_GROUP (i, &plan->body_specs, poll->evidence->body)
        PK_TRY(pk_vector_push(&specs, (struct pk_pair){plan->specs.items[i].new, i}));
    PK_TRY(pk_sort_pairs(specs.items, specs.count));
    for (size_t first = 0, end = 0; first < specs.count; first = end) {
        double total = 0;
        for (; end < specs.count && specs.items[end].key == specs.items[first].key; end++)
            total += weight_of(plan, &plan->specs.items[specs.items[end].value]);
        for (size_t i = first; i < end; i++) {
            const struct pk_spec *const spec = &plan->specs.items[specs.items[i].value];
            if (spec->scale > 0 || total == 0 || spec->kind == PK_SPEC_BORROWED)
                PK_TRY(vote_on_blocks(poll, spec, total > 0 ? weight_of(plan, spec) / total : 0));
        }
    }
    return NULL;
}

static bool calls_cold_code(const struct poll *poll, uint32_t block) {
    PK_FOR_GROUP (i, &poll->new->block_calls, block) {
        const struct pk_match_call *const call = &poll->new->calls.items[i];
        if (call->callee != PK_NONE && !call->is_conditional &&
            poll->evidence->plan->is_cold[call->callee] &&
            poll->new->bodies.items[poll->new->instances.items[call->callee].body].block_count)
            return true;
    }
    return false;
}

/* The weight of an edge of which the old profile says nothing. */
static float likelihood(const struct poll *poll, uint32_t number) {
    if (number == PK_NONE)
        return 1;
    const struct pk_match_edge *const edge = &poll->new->edges.items[number];
    if (poll->new->blocks.items[edge->to].is_doomed || calls_cold_code(poll, edge->to))
        return poll->new->is_ir ? doomed_ir_likelihood : doomed_likelihood;
    if (edge->odds > 0)
        return edge->odds;
    if (edge->leaves_loop)
        return loop_exit_likelihood;
    const float weight = edge->to <= edge->from + 1 ? onward_likelihood : 1;
    if (pk_group(&poll->new->block_calls, edge->to).count)
        return weight * call_likelihood;
    return pk_group(&poll->new->predecessors, edge->to).count > 1 ? join_likelihood * weight
                                                                  : weight;
}

static struct pk_error *add_edge(struct poll *poll, uint32_t from, uint32_t to, double share,
                                 uint32_t edge) {
    const struct edge_ballot votes =
        edge == PK_NONE ? (struct edge_ballot){0} : poll->edges[edge - poll->first_edge];
    const double mispredicted = votes.count > 0 ? fmin(votes.mispredicted / votes.count, 1) : 0;
    PK_TRY(pk_vector_push(&poll->evidence->edges,
                          (struct pk_evidence_edge){edge, (float)mispredicted}));
    return pk_vector_push(&poll->evidence->fit.edges,
                          (struct pk_fit_edge){0, share, likelihood(poll, edge), from, to});
}

static double paired_block_trust(const struct pk_match_program *new) {
    if (new->is_ir)
        return trust_in_ir;
    return new->has_lines ? trust_beside_lines : trust_beside_probes;
}

static struct pk_error *add_block(struct poll *poll, uint32_t index) {
    const uint32_t first = poll->body->first_block, number = first + index, own = index + 1;
    const struct pk_match_block *const block = &poll->new->blocks.items[number];
    const struct ballot *const ballot = &poll->blocks[index];
    const double departures = ballot->departures;
    PK_TRY(pk_vector_push(
        &poll->evidence->fit.blocks,
        (struct pk_fit_block){
            .guess = ballot->best_trust > 0 ? ballot->best_count : -1,
            .edge_trust = departures > 0 ? (float)(ballot->edge_trust / departures) : 0,
        }));
    if (ballot->best_trust > 0 && !ballot->has_goal)
        PK_TRY(pk_evidence_add_goal(poll->evidence, own, ballot->best_count,
                                    (float)(paired_block_trust(poll->new) * ballot->best_trust)));
    if (block->is_source && number != poll->body->entry)
        PK_TRY(add_edge(poll, PK_NONE, own, -1, PK_NONE));
    PK_FOR_GROUP (i, &poll->new->successors, number) {
        const struct pk_match_edge *const edge = &poll->new->edges.items[i];
        const struct edge_ballot *const votes = &poll->edges[i - poll->first_edge];
        if (!edge->is_dead)
            PK_TRY(add_edge(poll, own, edge->to - first + 1,
                            votes->is_known && departures > 0 ? votes->count / departures : -1, i));
    }
    if (block->is_sink || ballot->exits > 0)
        PK_TRY(add_edge(poll, own, PK_NONE, departures > 0 ? ballot->exits / departures : -1,
                        PK_NONE));
    return NULL;
}

struct pk_error *pk_evidence_from_blocks(struct pk_evidence *evidence) {
    const struct pk_match_program *const new = evidence->plan->new;
    const struct pk_match_body *const body = &new->bodies.items[evidence->body];
    const uint32_t *const starts = new->successors.starts + body->first_block;
    PK_CLEANUP(poll_deinit)
    struct poll poll = {evidence, evidence->plan->old, new, body, starts[0]};
    PK_TRY(pk_allocate(&poll.blocks, body->block_count));
    PK_TRY(pk_allocate(&poll.edges, starts[body->block_count] - starts[0]));
    PK_TRY(pk_allocate(&poll.old_edges, starts[body->block_count] - starts[0]));
    PK_TRY(vote(&poll));
    pk_pairing_trim(evidence->pairing, body->block_count);
    struct pk_fit *const fit = &evidence->fit;
    for (size_t i = 0; !new->has_lines && !new->is_ir && i < fit->goals.count; i++) {
        const struct pk_fit_goal *const goal = &fit->goals.items[i];
        for (uint32_t j = 0; j < goal->member_count; j++) {
            const uint32_t block = fit->members.items[goal->first_member + j].block;
            if (block && goal->member_count == 1 && goal->ceiling_trust > least_probe_goal_trust)
                poll.blocks[block - 1].has_goal = true;
        }
    }
    PK_TRY(pk_vector_push(&fit->blocks, (struct pk_fit_block){.guess = -1}));
    PK_TRY(add_edge(&poll, 0, body->entry - body->first_block + 1, -1, PK_NONE));
    for (uint32_t i = 0; i < body->block_count; i++)
        PK_TRY(add_block(&poll, i));
    return NULL;
}
