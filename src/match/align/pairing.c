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
    struct pk_heap queue;
    bool may_share;
    struct blocks old_side, new_side;
};

static void search_deinit(struct pairing_search *search) {
    pk_vector_deinit(&search->queue);
    pk_vector_deinit(&search->old_side);
    pk_vector_deinit(&search->new_side);
}

static struct pk_block_partner *partner_of(const struct pk_pairing_side *side, uint32_t block) {
    return &side->blocks.items[block - side->first_block];
}

/* The block's first partner, or PK_NONE. */
static uint32_t partner(const struct pk_pairing_side *side, uint32_t block) {
    return partner_of(side, block)->count ? partner_of(side, block)->block : PK_NONE;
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
    unsigned shared, tied;
};

static void compare_marks(const struct pk_pairing_side *own, uint32_t block,
                          const struct pk_match_program *other, uint32_t other_block,
                          struct overlap *overlap) {
    const struct pk_group marks = pk_group(&own->program->block_marks, block);
    for (size_t i = 0; i < marks.count; i += 1 + marks.count / SAMPLED_MARKS) {
        const struct pk_mark_partner tied = own->marks.items[marks.items[i] - own->first_mark];
        overlap->tied += tied.copies > 0;
        overlap->shared += tied.copies > 1 ? has_site(other, other_block, tied.site)
                                           : tied.copies & (tied.block == other_block);
    }
}

static float score_marks(const struct pairing_search *search, uint32_t old, uint32_t new) {
    struct overlap overlap = {0};
    compare_marks(&search->pairing->old, old, search->new, new, &overlap);
    compare_marks(&search->pairing->new, new, search->old, old, &overlap);
    if (!overlap.shared)
        return overlap.tied ? block_other_sites : 0;
    return block_some_site + block_all_sites * (float)overlap.shared / (float)overlap.tied;
}

static float score_code(const struct pairing_search *search, uint32_t old, uint32_t new) {
    const struct pk_match_block *const a = &search->old->blocks.items[old];
    const struct pk_match_block *const b = &search->new->blocks.items[new];
    if (!search->old->has_prints)
        return a->instructions == b->instructions ? block_same_length : block_other_length;
    const int32_t sizes = pk_sketch_size(a->sketch) + pk_sketch_size(b->sketch);
    const float likeness =
        sizes ? pk_sketch_similarity(a->sketch, b->sketch, sizes) : block_blank_likeness;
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
        const uint32_t other = partner(&search->pairing->new, is_before ? edge->from : edge->to);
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
    const bool is_new_free = partner(&search->pairing->new, new) == PK_NONE;
    const bool is_old_free = partner(&search->pairing->old, old) == PK_NONE;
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

/* Whether the site has code, and no partner yet. */
static bool may_be_tied(const struct pk_pairing_side *side, uint32_t site) {
    const struct pk_group marks = pk_group(&side->program->site_marks, site);
    return marks.count && !side->marks.items[marks.items[0] - side->first_mark].copies;
}

static struct pk_error *tie_marks(struct pk_pairing_side *side, uint32_t site,
                                  const struct pk_match_program *other, uint32_t other_site) {
    const struct pk_group copies = pk_group(&other->site_marks, other_site);
    PK_FOR_GROUP (mark, &side->program->site_marks, site) {
        PK_TRY(pk_vector_push(&side->tied_marks, mark - side->first_mark));
        side->marks.items[mark - side->first_mark] = (struct pk_mark_partner){
            other_site, (uint32_t)copies.count, other->marks.items[copies.items[0]].block};
    }
    return NULL;
}

/* Many sites lie in the very same blocks, and one of them is enough. */
static struct pk_error *propose_by_sites(struct pairing_search *search,
                                         const struct pk_spec *spec) {
    struct pk_pairing *const pairing = search->pairing;
    PK_AUTO_FREE struct blocks old = {0}, new = {0};
    PK_CLEANUP(pk_map_deinit) struct pk_map seen = {0};
    for (uint32_t i = 0; i < spec->tie_count; i++) {
        const struct pk_tie *const tie = &search->plan->ties.items[spec->first_tie + i];
        if (tie->old == PK_NONE || !may_be_tied(&pairing->old, tie->old) ||
            !may_be_tied(&pairing->new, tie->new))
            continue;
        PK_TRY(tie_marks(&pairing->old, tie->old, search->new, tie->new));
        PK_TRY(tie_marks(&pairing->new, tie->new, search->old, tie->old));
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

/* The blocks on one side of `block`, by their code. Unless they may be shared, only the free ones.
 */
static struct pk_error *list_side(const struct pk_pairing_side *side, bool may_share,
                                  uint32_t block, bool is_before, struct blocks *blocks) {
    const struct pk_match_program *const program = side->program;
    blocks->count = 0;
    PK_FOR_GROUP (i, is_before ? &program->predecessors : &program->successors, block) {
        const struct pk_match_edge *const edge = &program->edges.items[i];
        const uint32_t other = is_before ? edge->from : edge->to;
        if (may_share && blocks->count > MOST_COMBINATIONS)
            break;
        if (!edge->is_dead && (may_share || partner(side, other) == PK_NONE))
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
        PK_TRY(list_side(&search->pairing->old, may_share, pair.old, is_before, old));
        PK_TRY(list_side(&search->pairing->new, may_share, pair.new, is_before, new));
        const size_t combinations = old->count * new->count;
        if (combinations <= MOST_COMBINATIONS)
            PK_TRY(propose_lists(search, old->items, old->count, new->items, new->count,
                                 combinations > 1 ? block_ambiguity_cost : 0));
        else if (!may_share)
            PK_TRY(propose_equal_keys(search, old, new, 0));
    }
    return NULL;
}

static void add_partner(struct pk_block_partner *known, uint32_t block) {
    if (!known->count++)
        known->block = block;
}

static struct pk_error *add_pair(struct pk_pairing *pairing, struct pk_block_pair pair) {
    add_partner(partner_of(&pairing->old, pair.old), pair.new);
    add_partner(partner_of(&pairing->new, pair.new), pair.old);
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
    for (size_t i = 0; i < pairing->pairs.count; i++) {
        struct pk_block_pair *const pair = &pairing->pairs.items[i];
        pair->trust = fminf(fmaxf((score(search, pair->old, pair->new) - untrusted_block_score) /
                                      (trusted_block_score - untrusted_block_score),
                                  least_block_trust),
                            1);
        pair->is_copy = partner_of(&pairing->old, pair->old)->count > 1;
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

/* Moves a side that has no pairs to the body that holds `instance`. */
static struct pk_error *move_side(struct pk_pairing_side *side,
                                  const struct pk_match_program *program, uint32_t instance) {
    while (side->tied_marks.count)
        side->marks.items[side->tied_marks.items[--side->tied_marks.count]].copies = 0;
    const uint32_t body = program->instances.items[instance].body;
    const struct pk_mark_range marks = pk_body_marks(program, body);
    side->program = program;
    side->first_block = program->bodies.items[body].first_block;
    side->first_mark = marks.first;
    const size_t block_count = program->bodies.items[body].block_count,
                 mark_count = marks.end - marks.first;
    PK_TRY(pk_vector_extend(&side->blocks, block_count - pk_min(block_count, side->blocks.count)));
    return pk_vector_extend(&side->marks, mark_count - pk_min(mark_count, side->marks.count));
}

struct pk_error *pk_pair_blocks(struct pk_pairing *pairing, const struct pk_plan *plan,
                                const struct pk_spec *spec) {
    while (pairing->pairs.count) {
        const struct pk_block_pair pair = pairing->pairs.items[--pairing->pairs.count];
        partner_of(&pairing->old, pair.old)->count = partner_of(&pairing->new, pair.new)->count = 0;
    }
    if (plan->old->instances.items[spec->old].body == PK_NONE)
        return NULL;
    PK_TRY(move_side(&pairing->old, plan->old, spec->old));
    PK_TRY(move_side(&pairing->new, plan->new, spec->new));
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
        if (partner(&pairing->old, plan->old->edges.items[edges.items[i]].to) == new_to)
            return edges.items[i];
    uint32_t old_to = partner(&pairing->new, new_to);
    if (old_to == PK_NONE && only_successor(plan->new, new_to) != PK_NONE)
        old_to = partner(&pairing->new, only_successor(plan->new, new_to));
    if (old_to == PK_NONE)
        return PK_NONE;
    const uint32_t direct = pk_program_edge_between(plan->old, old_from, old_to);
    for (size_t i = 0; direct == PK_NONE && edges.count <= 2 && i < edges.count; i++) {
        const uint32_t between = plan->old->edges.items[edges.items[i]].to;
        if (partner(&pairing->old, between) == PK_NONE &&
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

static void side_deinit(struct pk_pairing_side *side) {
    pk_vector_deinit(&side->blocks);
    pk_vector_deinit(&side->marks);
    pk_vector_deinit(&side->tied_marks);
}

void pk_pairing_deinit(struct pk_pairing *pairing) {
    pk_vector_deinit(&pairing->pairs);
    side_deinit(&pairing->old);
    side_deinit(&pairing->new);
}

void pk_pairing_trim(struct pk_pairing *pairing, size_t block_count) {
    if (pairing->old.blocks.count + pairing->new.blocks.count <= 4 * block_count)
        pk_pairing_deinit(pairing);
}
