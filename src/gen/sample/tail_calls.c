#include "gen/sample/tail_calls.h"

/* Bounds the recursion of a search. */
enum { LONGEST_CHAIN = 1024 };

static struct pk_error *add_branch(struct pk_tail_calls *tail_calls,
                                   const struct pk_tally_row *branch) {
    struct pk_program *const program = tail_calls->builder->program;
    uint32_t instruction, from, to;
    PK_TRY(pk_code_at(&program->code, branch->from, &instruction));
    PK_TRY(pk_builder_range(tail_calls->builder, branch->from, &from));
    PK_TRY(pk_builder_range(tail_calls->builder, branch->to, &to));
    if (instruction == PK_NONE || from == PK_NONE || to == PK_NONE)
        return NULL;
    const struct pk_code_instruction source = program->code.instructions.items[instruction];
    const uint32_t caller = program->functions.ranges.items[from].function;
    const uint32_t callee = program->functions.ranges.items[to].function;
    if (source.flow == PK_FLOW_CALL)
        return pk_vector_push(&tail_calls->calls, (struct pk_tally_row){branch->from, callee});
    if (source.flow != PK_FLOW_JUMP || (source.is_indirect ? from == to : caller == callee))
        return NULL;
    PK_TRY(pk_map_add(&tail_calls->jumped_to, callee, 1));
    return pk_vector_push(&tail_calls->jumps,
                          (struct pk_tally_row){branch->from, callee, 0, caller});
}

struct pk_error *pk_tail_calls_init(struct pk_tail_calls *tail_calls, struct pk_builder *builder,
                                    const struct pk_tally_rows *branches) {
    tail_calls->builder = builder;
    PK_CLEANUP(pk_map_deinit) struct pk_map last_target = {0};
    for (size_t i = 0; builder->options->contexts.infers_tail_calls && i < branches->count; i++) {
        const struct pk_tally_row *const branch = &branches->items[i];
        uint64_t *const last = pk_map_find(&last_target, branch->from);
        if (last && *last == branch->to)
            continue;
        if (last)
            *last = branch->to;
        else
            PK_TRY(pk_map_insert(&last_target, branch->from, branch->to));
        PK_TRY(add_branch(tail_calls, branch));
    }
    pk_tally_sum(&tail_calls->calls);
    pk_tally_sum(&tail_calls->jumps);
    const struct pk_tally_row *const calls = tail_calls->calls.items;
    for (size_t i = 0; i < tail_calls->calls.count; i++)
        if (!i || calls[i].from != calls[i - 1].from)
            PK_TRY(pk_map_insert(&tail_calls->first_call, calls[i].from, i));
    const struct pk_tally_row *const jumps = tail_calls->jumps.items;
    for (size_t i = 0; i < tail_calls->jumps.count; i++)
        if (!i || jumps[i].context != jumps[i - 1].context)
            PK_TRY(pk_map_insert(&tail_calls->first_jump, jumps[i].context, i));
    return NULL;
}

/* How many chains reach the goal, counting no further than two, and the chain if it is one. */
struct call_chains {
    uint32_t count;
    uint32_t only;
};

struct chain_search {
    struct pk_tail_calls *tail_calls;
    uint32_t goal;
    struct pk_map known; /* By function. One that is still open has none, which ends cycles. */
};

static struct pk_error *find_chains(struct chain_search *search, uint32_t function,
                                    uint64_t depth_left, struct call_chains *chains) {
    struct pk_tail_calls *const tail_calls = search->tail_calls;
    *chains = (struct call_chains){function == search->goal, PK_NONE};
    const uint64_t *const first = pk_map_find(&tail_calls->first_jump, function);
    const uint64_t *const known = pk_map_find(&search->known, function);
    if (known)
        *chains = (struct call_chains){(uint32_t)(*known >> 32), (uint32_t)*known};
    if (known || chains->count || !first || !depth_left)
        return NULL;
    PK_TRY(pk_map_insert(&search->known, function, 0));
    for (size_t i = *first; chains->count < 2 && i < tail_calls->jumps.count &&
                            tail_calls->jumps.items[i].context == function;
         i++) {
        const struct pk_tally_row jump = tail_calls->jumps.items[i];
        struct call_chains onward;
        PK_TRY(find_chains(search, (uint32_t)jump.to, depth_left - 1, &onward));
        chains->count += onward.count;
        if (onward.count == 1)
            PK_TRY(pk_trie_child(&tail_calls->paths, onward.only, (struct pk_frame){jump.from},
                                 &chains->only));
    }
    chains->count = (uint32_t)pk_min(chains->count, 2);
    *pk_map_find(&search->known, function) = (uint64_t)chains->count << 32 | chains->only;
    return NULL;
}

static void search_deinit(struct chain_search *search) { pk_map_deinit(&search->known); }

static struct pk_error *find_only_chain(struct pk_tail_calls *tail_calls, uint64_t call,
                                        uint32_t goal, uint32_t *chain) {
    const struct pk_tally_row *const calls = tail_calls->calls.items;
    const uint64_t *const first = pk_map_find(&tail_calls->first_call, call);
    const uint64_t depth =
        pk_min(tail_calls->builder->options->contexts.most_tail_calls, LONGEST_CHAIN);
    PK_CLEANUP(search_deinit) struct chain_search search = {tail_calls, goal};
    uint64_t count = 0;
    *chain = PK_NONE;
    for (size_t i = first ? *first : SIZE_MAX; i < tail_calls->calls.count && calls[i].from == call;
         i++) {
        struct call_chains chains;
        PK_TRY(find_chains(&search, (uint32_t)calls[i].to, depth, &chains));
        count += chains.count;
        if (chains.count)
            *chain = count == 1 ? chains.only : PK_NONE;
    }
    return NULL;
}

struct pk_error *pk_tail_calls_between(struct pk_tail_calls *tail_calls, uint64_t call,
                                       uint64_t callee, struct pk_frames *calls) {
    calls->count = 0;
    PK_TRY(pk_vector_push(calls, (struct pk_frame){call}));
    uint32_t goal, question, chain;
    PK_TRY(pk_builder_function(tail_calls->builder, callee, &goal));
    if (!pk_map_find(&tail_calls->jumped_to, goal))
        return NULL;
    PK_TRY(pk_trie_child(&tail_calls->asked, PK_NONE, (struct pk_frame){call, goal}, &question));
    if (question == tail_calls->answers.count) {
        PK_TRY(find_only_chain(tail_calls, call, goal, &chain));
        PK_TRY(pk_vector_push(&tail_calls->answers, chain));
    }
    const struct pk_trie_node *const jumps = tail_calls->paths.nodes.items;
    for (chain = tail_calls->answers.items[question]; chain != PK_NONE; chain = jumps[chain].parent)
        PK_TRY(pk_vector_push(calls, (struct pk_frame){jumps[chain].site}));
    return NULL;
}

void pk_tail_calls_deinit(struct pk_tail_calls *tail_calls) {
    pk_vector_deinit(&tail_calls->calls);
    pk_vector_deinit(&tail_calls->jumps);
    pk_map_deinit(&tail_calls->first_call);
    pk_map_deinit(&tail_calls->first_jump);
    pk_map_deinit(&tail_calls->jumped_to);
    pk_trie_deinit(&tail_calls->asked);
    pk_vector_deinit(&tail_calls->answers);
    pk_trie_deinit(&tail_calls->paths);
}
