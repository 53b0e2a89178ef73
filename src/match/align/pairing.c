/*
 * Blocks that share a site or all their instructions are candidates. The likeliest pair is taken
 * first, and makes candidates of its neighbours, so that pairs spread along both graphs, one to
 * one. Then a block that is left over may share a partner, since one build may have duplicated it.
 */
#include "match/align/pairing.h"

#include <math.h>

#include "graph/heap.h"
#include "match/model/weights.h"

/* Bounds on the work for one block. */
enum { MOST_COMBINATIONS = 16, MOST_NEIGHBOURS = 6, SAMPLED_MARKS = 12 };
/* The queue ranks a pair by the steps from its score to one that no pair reaches. */
static const float best_score = 8, score_steps = 1000;

struct blocks {
    struct pk_pair *items; /* A key, and a block. */
    size_t count, capacity;
};

struct pairing_search {
    const struct pk_match_program *old, *new;
    const struct pk_plan *plan;
    struct pk_pairing *pairing;
    struct pk_map new_sites, old_sites; /* Each by the other. */
    struct pk_heap queue;
    bool may_share;
    struct blocks old_side, new_side;
};

static void search_deinit(struct pairing_search *search) {
    pk_map_deinit(&search->new_sites);
    pk_map_deinit(&search->old_sites);
    pk_vector_deinit(&search->queue);
    pk_vector_deinit(&search->old_side);
    pk_vector_deinit(&search->new_side);
}

static uint32_t partner(const struct pk_map *partners, uint32_t row) {
    const uint64_t *const found = pk_map_find(partners, row);
    return found ? (uint32_t)*found : PK_NONE;
}

static bool has_site(const struct pk_match_program *program, uint32_t block, uint32_t site) {
    const struct pk_group marks = pk_group(&program->block_marks, block);
    size_t low = 0, high = marks.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (program->marks.items[marks.items[middle]].site < site)
            low = middle + 1;
        else
            high = middle;
    }
    return low < marks.count && program->marks.items[marks.items[low]].site == site;
}

struct overlap {
    unsigned shared, missed;
};

static void compare_marks(const struct pk_match_program *own, uint32_t block,
                          const struct pk_map *sites, const struct pk_match_program *other,
                          uint32_t other_block, struct overlap *overlap) {
    const struct pk_group marks = pk_group(&own->block_marks, block);
    for (size_t i = 0; i < marks.count; i += 1 + marks.count / SAMPLED_MARKS) {
        const uint32_t site = partner(sites, own->marks.items[marks.items[i]].site);
        if (site != PK_NONE)
            ++*(has_site(other, other_block, site) ? &overlap->shared : &overlap->missed);
    }
}

static float score_marks(const struct pairing_search *search, uint32_t old, uint32_t new) {
    struct overlap overlap = {0};
    compare_marks(search->old, old, &search->new_sites, search->new, new, &overlap);
    compare_marks(search->new, new, &search->old_sites, search->old, old, &overlap);
    if (!overlap.shared)
        return overlap.missed ? block_other_sites : 0;
    return block_some_site +
           block_all_sites * (float)overlap.shared / (float)(overlap.shared + overlap.missed);
}

static float score_code(const struct pairing_search *search, uint32_t old, uint32_t new) {
    const struct pk_match_block *const a = &search->old->blocks.items[old];
    const struct pk_match_block *const b = &search->new->blocks.items[new];
    if (!search->old->has_prints)
        return a->instructions == b->instructions ? block_same_length : block_other_length;
    const float likeness = pk_sketch_is_empty(a->sketch) && pk_sketch_is_empty(b->sketch)
                               ? block_blank_likeness
                               : pk_sketch_similarity(a->sketch, b->sketch);
    return block_code_weight * likeness + (a->hash == b->hash ? block_same_code : 0) +
           (a->condition && a->condition == b->condition ? block_same_condition : 0) +
           (!a->condition != !b->condition ? block_one_condition : 0);
}

/* How well the paired blocks before or after `new` agree with those of `old`. */
static float score_side(const struct pairing_search *search, uint32_t old, uint32_t new,
                        bool is_before) {
    const struct pk_group edges =
        pk_group(is_before ? &search->new->predecessors : &search->new->successors, new);
    float sum = 0, paired = 0;
    for (size_t i = 0; i < edges.count && i < MOST_NEIGHBOURS; i++) {
        const struct pk_match_edge *const edge = &search->new->edges.items[edges.items[i]];
        const uint32_t other = partner(&search->pairing->old_of, is_before ? edge->from : edge->to);
        if (other == PK_NONE)
            continue;
        paired++;
        const uint32_t twin = is_before ? pk_program_edge_between(search->old, other, old)
                                        : pk_program_edge_between(search->old, old, other);
        if (twin == PK_NONE)
            continue;
        const struct pk_match_edge *const old_edge = &search->old->edges.items[twin];
        const uint64_t condition = search->new->blocks.items[edge->from].condition;
        if (condition && condition == search->old->blocks.items[old_edge->from].condition)
            sum += edge->is_if_true == old_edge->is_if_true ? edge_same_way : edge_other_way;
        else
            sum += edge_unknown_way;
    }
    return paired > 0 ? sum / paired : 0;
}

static float score(const struct pairing_search *search, uint32_t old, uint32_t new) {
    return (search->old->is_ir ? block_ir_sites : 1) * score_marks(search, old, new) +
           score_code(search, old, new) + score_side(search, old, new, true) +
           score_side(search, old, new, false);
}

static bool are_free(const struct pairing_search *search, uint32_t old, uint32_t new) {
    const bool is_new_free = partner(&search->pairing->old_of, new) == PK_NONE;
    const bool is_old_free = partner(&search->pairing->new_of, old) == PK_NONE;
    if (search->may_share)
        return is_new_free || (is_old_free && search->old->blocks.items[old].count > 0);
    return is_new_free && is_old_free;
}

static struct pk_error *propose(struct pairing_search *search, uint32_t old, uint32_t new,
                                float bonus) {
    if (!are_free(search, old, new))
        return NULL;
    const float worth = score(search, old, new) + bonus;
    if (worth < (search->may_share ? least_sharing_score : least_block_score))
        return NULL;
    const uint64_t rank = (uint64_t)(fmaxf(best_score - worth, 0) * score_steps);
    return pk_heap_push(&search->queue, (struct pk_pair){rank, (uint64_t)new << 32 | old});
}

/* Every combination if there are few; else in order, if there are as many on each side. */
static struct pk_error *propose_lists(struct pairing_search *search, const struct pk_pair *old,
                                      size_t old_count, const struct pk_pair *new, size_t new_count,
                                      float bonus) {
    const bool are_few = old_count * new_count <= MOST_COMBINATIONS;
    bonus -= old_count * new_count > 1 ? block_ambiguity_cost : 0;
    for (size_t i = 0; i < old_count && (are_few || old_count == new_count); i++)
        for (size_t j = are_few ? 0 : i; j < (are_few ? new_count : i + 1); j++)
            PK_TRY(propose(search, (uint32_t)old[i].value, (uint32_t)new[j].value, bonus));
    return NULL;
}

static size_t run_length(const struct blocks *blocks, size_t first, uint64_t key) {
    size_t end = first;
    while (end < blocks->count && blocks->items[end].key == key)
        end++;
    return end - first;
}

static struct pk_error *propose_equal_keys(struct pairing_search *search, struct blocks *old,
                                           struct blocks *new, float bonus) {
    PK_TRY(pk_sort_pairs(old->items, old->count));
    PK_TRY(pk_sort_pairs(new->items, new->count));
    for (size_t i = 0, j = 0; i < old->count && j < new->count;) {
        const uint64_t a = old->items[i].key, b = new->items[j].key, key = a < b ? a : b;
        const size_t old_count = run_length(old, i, key), new_count = run_length(new, j, key);
        PK_TRY(propose_lists(search, old->items + i, old_count, new->items + j, new_count, bonus));
        i += old_count;
        j += new_count;
    }
    return NULL;
}

static struct pk_error *list_copies(const struct pk_match_program *program, uint32_t site,
                                    uint64_t key, struct blocks *blocks) {
    PK_FOR_GROUP (mark, &program->site_marks, site)
        PK_TRY(pk_vector_push(blocks, (struct pk_pair){key, program->marks.items[mark].block}));
    return NULL;
}

/* Many sites lie in the very same blocks, and one of them is enough. */
static struct pk_error *propose_by_sites(struct pairing_search *search,
                                         const struct pk_spec *spec) {
    PK_AUTO_FREE struct blocks old = {0}, new = {0};
    PK_CLEANUP(pk_map_deinit) struct pk_map seen = {0};
    for (uint32_t i = 0; i < spec->tie_count; i++) {
        const struct pk_tie *const tie = &search->plan->ties.items[spec->first_tie + i];
        if (tie->old == PK_NONE || !pk_group(&search->old->site_marks, tie->old).count ||
            !pk_group(&search->new->site_marks, tie->new).count ||
            partner(&search->new_sites, tie->old) != PK_NONE ||
            partner(&search->old_sites, tie->new) != PK_NONE)
            continue;
        PK_TRY(pk_map_insert(&search->new_sites, tie->old, tie->new));
        PK_TRY(pk_map_insert(&search->old_sites, tie->new, tie->old));
        const uint64_t blocks = pk_hash_pair(pk_program_hash_copies(search->old, tie->old),
                                             pk_program_hash_copies(search->new, tie->new));
        if (pk_map_find(&seen, blocks))
            continue;
        PK_TRY(pk_map_insert(&seen, blocks, 0));
        PK_TRY(list_copies(search->old, tie->old, i, &old));
        PK_TRY(list_copies(search->new, tie->new, i, &new));
    }
    return propose_equal_keys(search, &old, &new, 0);
}

static struct pk_error *list_by_code(const struct pk_match_program *program,
                                     const struct pk_match_body *body, struct blocks *blocks) {
    for (uint32_t i = body->first_block; i < body->first_block + body->block_count; i++)
        if (!pk_sketch_is_empty(program->blocks.items[i].sketch))
            PK_TRY(pk_vector_push(blocks, (struct pk_pair){program->blocks.items[i].hash, i}));
    return NULL;
}

static struct pk_error *list_by_callee(const struct pk_match_program *program,
                                       const struct pk_match_body *body, struct blocks *blocks) {
    blocks->count = 0;
    for (uint32_t i = body->first_block; i < body->first_block + body->block_count; i++) {
        PK_FOR_GROUP (call, &program->block_calls, i) {
            const uint32_t callee = program->calls.items[call].callee;
            if (callee != PK_NONE)
                PK_TRY(pk_vector_push(
                    blocks, (struct pk_pair){pk_function_of(program, callee)->keys.leaf, i}));
        }
    }
    return NULL;
}

static struct pk_error *propose_by_code(struct pairing_search *search,
                                        const struct pk_match_body *old_body,
                                        const struct pk_match_body *new_body) {
    PK_AUTO_FREE struct blocks old = {0}, new = {0};
    PK_TRY(list_by_code(search->old, old_body, &old));
    PK_TRY(list_by_code(search->new, new_body, &new));
    if (old_body->entry != PK_NONE && new_body->entry != PK_NONE)
        PK_TRY(propose(search, old_body->entry, new_body->entry, least_block_score));
    PK_TRY(propose_equal_keys(search, &old, &new, 0));
    PK_TRY(list_by_callee(search->old, old_body, &old));
    PK_TRY(list_by_callee(search->new, new_body, &new));
    return propose_equal_keys(search, &old, &new, block_same_callee);
}

/* The blocks on one side of `block`, by their code. If `partners` is given, only the free ones. */
static struct pk_error *list_side(const struct pk_match_program *program,
                                  const struct pk_map *partners, uint32_t block, bool is_before,
                                  struct blocks *blocks) {
    blocks->count = 0;
    PK_FOR_GROUP (i, is_before ? &program->predecessors : &program->successors, block) {
        const struct pk_match_edge *const edge = &program->edges.items[i];
        const uint32_t other = is_before ? edge->from : edge->to;
        if (!partners && blocks->count > MOST_COMBINATIONS)
            break;
        if (!edge->is_dead && (!partners || partner(partners, other) == PK_NONE))
            PK_TRY(
                pk_vector_push(blocks, (struct pk_pair){program->blocks.items[other].hash, other}));
    }
    return NULL;
}

/* Few neighbours are tried in every combination. Among many, only those with equal code are. */
static struct pk_error *propose_neighbours(struct pairing_search *search,
                                           struct pk_block_pair pair) {
    struct blocks *const old = &search->old_side, *const new = &search->new_side;
    const bool may_share = search->may_share;
    for (int is_before = 0; is_before < 2; is_before++) {
        PK_TRY(list_side(search->old, may_share ? NULL : &search->pairing->new_of, pair.old,
                         is_before, old));
        PK_TRY(list_side(search->new, may_share ? NULL : &search->pairing->old_of, pair.new,
                         is_before, new));
        const size_t combinations = old->count * new->count;
        if (combinations <= MOST_COMBINATIONS)
            PK_TRY(propose_lists(search, old->items, old->count, new->items, new->count,
                                 combinations > 1 ? block_ambiguity_cost : 0));
        else if (!may_share)
            PK_TRY(propose_equal_keys(search, old, new, 0));
    }
    return NULL;
}

static struct pk_error *add_pair(struct pk_pairing *pairing, struct pk_block_pair pair) {
    if (partner(&pairing->old_of, pair.new) == PK_NONE)
        PK_TRY(pk_map_insert(&pairing->old_of, pair.new, pair.old));
    if (partner(&pairing->new_of, pair.old) == PK_NONE)
        PK_TRY(pk_map_insert(&pairing->new_of, pair.old, pair.new));
    return pk_vector_push(&pairing->pairs, pair);
}

static struct pk_error *spread(struct pairing_search *search) {
    while (search->queue.count) {
        const uint64_t best = pk_heap_pop(&search->queue).value;
        const struct pk_block_pair pair = {(uint32_t)best, (uint32_t)(best >> 32)};
        if (!are_free(search, pair.old, pair.new))
            continue;
        PK_TRY(add_pair(search->pairing, pair));
        PK_TRY(propose_neighbours(search, pair));
    }
    return NULL;
}

static struct pk_error *search_pairs(struct pairing_search *search) {
    struct pk_pairing *const pairing = search->pairing;
    PK_TRY(spread(search));
    search->may_share = true;
    for (size_t i = 0; i < pairing->pairs.count; i++)
        PK_TRY(propose_neighbours(search, pairing->pairs.items[i]));
    PK_TRY(spread(search));
    PK_CLEANUP(pk_map_deinit) struct pk_map uses = {0};
    for (size_t i = 0; i < pairing->pairs.count; i++)
        PK_TRY(pk_map_add(&uses, pairing->pairs.items[i].old, 1));
    for (size_t i = 0; i < pairing->pairs.count; i++) {
        struct pk_block_pair *const pair = &pairing->pairs.items[i];
        pair->trust = fminf(fmaxf((score(search, pair->old, pair->new) - untrusted_block_score) /
                                      (trusted_block_score - untrusted_block_score),
                                  least_block_trust),
                            1);
        pair->is_copy = partner(&uses, pair->old) > 1;
    }
    return NULL;
}

/* Null unless the instance is a root that has code. */
static const struct pk_match_body *own_body(const struct pk_match_program *program,
                                            uint32_t instance) {
    const struct pk_match_instance *const row = &program->instances.items[instance];
    return row->site == PK_NONE && row->body != PK_NONE ? &program->bodies.items[row->body] : NULL;
}

bool pk_is_same_code(const struct pk_plan *plan, const struct pk_spec *spec) {
    const struct pk_match_program *const old = plan->old, *const new = plan->new;
    const struct pk_match_body *const a = own_body(old, spec->old), *const b =
                                                                        own_body(new, spec->new);
    if (!old->has_prints || !a || !b || a->block_count != b->block_count)
        return false;
    for (uint32_t i = 0; i < a->block_count; i++) {
        const uint32_t from = a->first_block + i, to = b->first_block + i;
        const struct pk_group old_edges = pk_group(&old->successors, from);
        const struct pk_group new_edges = pk_group(&new->successors, to);
        if (old->blocks.items[from].hash != new->blocks.items[to].hash ||
            old_edges.count != new_edges.count ||
            pk_group(&old->block_calls, from).count != pk_group(&new->block_calls, to).count)
            return false;
        for (size_t j = 0; j < old_edges.count; j++)
            if (old->edges.items[old_edges.items[j]].to - a->first_block !=
                new->edges.items[new_edges.items[j]].to - b->first_block)
                return false;
    }
    return true;
}

struct pk_error *pk_pairing_init(struct pk_pairing *pairing, const struct pk_plan *plan,
                                 const struct pk_spec *spec) {
    if (plan->old->instances.items[spec->old].body == PK_NONE)
        return NULL;
    const struct pk_match_body *const old = own_body(plan->old, spec->old);
    const struct pk_match_body *const new = own_body(plan->new, spec->new);
    if (old && new && pk_is_same_code(plan, spec)) {
        for (uint32_t i = 0; i < old->block_count; i++)
            PK_TRY(add_pair(pairing,
                            (struct pk_block_pair){old->first_block + i, new->first_block + i, 1}));
        return NULL;
    }
    PK_CLEANUP(search_deinit) struct pairing_search search = {plan->old, plan->new, plan, pairing};
    PK_TRY(propose_by_sites(&search, spec));
    if (old && new)
        PK_TRY(propose_by_code(&search, old, new));
    return search_pairs(&search);
}

/* The block after `block`, if there is just one. */
static uint32_t only_successor(const struct pk_match_program *program, uint32_t block) {
    const struct pk_group edges = pk_group(&program->successors, block);
    return edges.count == 1 ? program->edges.items[edges.items[0]].to : PK_NONE;
}

/* Either side may have a block on the edge, to hold a copy or a jump, that the other lacks. */
static uint32_t find_old_edge(const struct pk_pairing *pairing, const struct pk_plan *plan,
                              uint32_t old_from, uint32_t new_to) {
    const struct pk_group edges = pk_group(&plan->old->successors, old_from);
    for (size_t i = 0; edges.count <= 2 && i < edges.count; i++)
        if (partner(&pairing->new_of, plan->old->edges.items[edges.items[i]].to) == new_to)
            return edges.items[i];
    uint32_t old_to = partner(&pairing->old_of, new_to);
    if (old_to == PK_NONE && only_successor(plan->new, new_to) != PK_NONE)
        old_to = partner(&pairing->old_of, only_successor(plan->new, new_to));
    if (old_to == PK_NONE)
        return PK_NONE;
    const uint32_t direct = pk_program_edge_between(plan->old, old_from, old_to);
    for (size_t i = 0; direct == PK_NONE && edges.count <= 2 && i < edges.count; i++) {
        const uint32_t between = plan->old->edges.items[edges.items[i]].to;
        if (partner(&pairing->new_of, between) == PK_NONE &&
            only_successor(plan->old, between) == old_to)
            return edges.items[i];
    }
    return direct;
}

size_t pk_pair_edges(const struct pk_pairing *pairing, const struct pk_plan *plan,
                     struct pk_block_pair pair, uint32_t *old_edges) {
    const struct pk_group old = pk_group(&plan->old->successors, pair.old);
    const struct pk_group new = pk_group(&plan->new->successors, pair.new);
    size_t found = 0;
    for (size_t i = 0; i < new.count; i++) {
        old_edges[i] =
            find_old_edge(pairing, plan, pair.old, plan->new->edges.items[new.items[i]].to);
        found += old_edges[i] != PK_NONE;
    }
    if (new.count != 2 || old.count != 2)
        return found;
    if (found == 2 && old_edges[0] != old_edges[1])
        return 2;
    const uint64_t condition = plan->new->blocks.items[pair.new].condition;
    bool is_crossed;
    if (found == 1)
        is_crossed = old_edges[0] == old.items[1] || old_edges[1] == old.items[0];
    else if (condition && condition == plan->old->blocks.items[pair.old].condition)
        is_crossed = plan->old->edges.items[old.items[0]].is_if_true !=
                     plan->new->edges.items[new.items[0]].is_if_true;
    else
        return 0;
    old_edges[0] = old.items[is_crossed];
    old_edges[1] = old.items[!is_crossed];
    return 2;
}

void pk_pairing_deinit(struct pk_pairing *pairing) {
    pk_vector_deinit(&pairing->pairs);
    pk_map_deinit(&pairing->old_of);
    pk_map_deinit(&pairing->new_of);
}
