#include "gen/by_probes.h"

#include "gen/tail_calls.h"

struct probe_builder {
    struct pk_builder *builder;
    const struct pk_probes *probes;
    struct pk_range_cutter cutter;
    struct pk_map nodes; /* Of the profile, by the stack above the probe node. */

    /* For contexts. */
    const struct pk_trie *stacks;
    struct pk_tail_calls tail_calls;
    struct pk_map filled; /* A node of the profile above a probe node whose zeros it has. */
    struct pk_frames calls, frames;
};

static void probe_builder_deinit(struct probe_builder *state) {
    pk_range_cutter_deinit(&state->cutter);
    pk_map_deinit(&state->nodes);
    pk_tail_calls_deinit(&state->tail_calls);
    pk_map_deinit(&state->filled);
    pk_vector_deinit(&state->calls);
    pk_vector_deinit(&state->frames);
}

static uint64_t site_of(const struct pk_probe *probe) {
    return pk_site(probe->id, probe->discriminator);
}

/* The probe node must have a name. */
static void set_checksum(const struct probe_builder *state, uint32_t node, uint32_t probe_node) {
    const uint32_t descriptor = state->probes->nodes.items[probe_node].descriptor;
    struct pk_sample_node *const function = &state->builder->profile->nodes.items[node];
    function->has_profile = true;
    function->checksum = state->probes->descriptors.items[descriptor].checksum;
}

/* A call that lost its probe, as merged calls do, cuts the callee off from its callers. */
static bool has_known_caller(const struct pk_probe_node *node) {
    return node->parent != PK_NONE && node->call_site;
}

static struct pk_error *inlined_node(struct probe_builder *state, uint32_t probe_node,
                                     uint32_t *node) {
    const uint64_t *const known = pk_map_find(&state->nodes, probe_node);
    if (known) {
        *node = (uint32_t)*known;
        return NULL;
    }
    const struct pk_probe_node *const call = &state->probes->nodes.items[probe_node];
    uint32_t name, caller = PK_NONE;
    if (has_known_caller(call))
        PK_TRY(inlined_node(state, call->parent, &caller));
    PK_TRY(pk_builder_probe_name(state->builder, probe_node, &name));
    PK_TRY(pk_sample_child(state->builder->profile, caller, pk_site(call->call_site, 0), name,
                           caller == PK_NONE ? PK_SAMPLE_CALLED : PK_SAMPLE_INLINED, node));
    set_checksum(state, *node, probe_node);
    return pk_map_insert(&state->nodes, probe_node, *node);
}

typedef struct pk_error *probe_fn(struct probe_builder *state, const struct pk_probe *probe,
                                  const struct pk_tally_row *range);

static struct pk_error *for_each_probe(struct probe_builder *state, struct pk_tally_rows ranges,
                                       probe_fn *visit) {
    const struct pk_probes *const probes = state->probes;
    PK_TRY(pk_cut_ranges(&state->cutter, ranges));
    for (size_t i = 0; i < state->cutter.pieces.count; i++) {
        const struct pk_tally_row *const piece = &state->cutter.pieces.items[i];
        for (size_t j = pk_probes_lower_bound(probes, piece->from);
             j < probes->by_address.count && probes->by_address.items[j].key <= piece->to; j++)
            PK_TRY(visit(state, &probes->probes.items[probes->by_address.items[j].value], piece));
    }
    return NULL;
}

static struct pk_error *add_flat_probe(struct probe_builder *state, const struct pk_probe *probe,
                                       const struct pk_tally_row *range) {
    uint32_t node;
    PK_TRY(inlined_node(state, probe->node, &node));
    if (probe->id == PK_ENTRY_PROBE)
        pk_sample_add_totals(state->builder->profile, node, 0, range->count);
    return pk_builder_add_samples(state->builder, node, site_of(probe), range->count);
}

static struct pk_error *add_flat_call(struct probe_builder *state,
                                      const struct pk_tally_row *branch) {
    uint32_t callee, node;
    PK_TRY(pk_builder_callee(state->builder, branch->to, &callee));
    const struct pk_probe *const probe =
        callee == PK_NONE ? NULL : pk_probes_call_at(state->probes, branch->from);
    if (!probe)
        return NULL;
    PK_TRY(inlined_node(state, probe->node, &node));
    return pk_sample_add_call(state->builder->profile, node, pk_site(probe->id, 0), callee,
                              branch->count);
}

struct pk_error *pk_build_by_probes(struct pk_builder *builder, struct pk_tally *tally) {
    PK_CLEANUP(probe_builder_deinit)
    struct probe_builder state = {builder, &builder->program->probes};
    PK_TRY(pk_builder_add_zeros(builder, &tally->ranges));
    PK_TRY(for_each_probe(&state, tally->ranges, add_flat_probe));
    for (size_t i = 0; i < tally->branches.count; i++)
        PK_TRY(add_flat_call(&state, &tally->branches.items[i]));
    pk_builder_add_up_totals(builder->profile);
    PK_TRY(pk_sample_freeze(builder->profile));
    pk_builder_cover_calls(builder->profile);
    if (builder->options->updates_totals)
        pk_builder_total_lines(builder->profile);
    return NULL;
}

static struct pk_error *shorten_rows(struct pk_tally_rows *rows, const struct pk_trie *stacks,
                                     const struct pk_gen_options *options, struct pk_map *known,
                                     struct pk_trie *shortened) {
    PK_AUTO_FREE struct pk_frames path = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const uint32_t stack = rows->items[i].context;
        const uint64_t *const found = pk_map_find(known, stack);
        if (found) {
            rows->items[i].context = (uint32_t)*found;
            continue;
        }
        PK_TRY(pk_trie_path(stacks, stack, &path));
        pk_frames_compress(&path, options->contexts.longest_recursion);
        pk_frames_keep_innermost(
            &path, pk_min(options->contexts.most_callers, options->contexts.most_stack_frames));
        PK_TRY(pk_trie_add_path(shortened, &path, &rows->items[i].context));
        PK_TRY(pk_map_insert(known, stack, rows->items[i].context));
    }
    return NULL;
}

struct pk_error *pk_shorten_stacks(struct pk_tally *tally, const struct pk_gen_options *options) {
    PK_CLEANUP(pk_trie_deinit) struct pk_trie stacks = tally->stacks;
    PK_CLEANUP(pk_map_deinit) struct pk_map known = {0};
    tally->stacks = (struct pk_trie){0};
    PK_TRY(shorten_rows(&tally->ranges, &stacks, options, &known, &tally->stacks));
    return shorten_rows(&tally->branches, &stacks, options, &known, &tally->stacks);
}

/* Appends the frames from `probe` outwards. False if its callers are unknown. */
static struct pk_error *add_frames(struct probe_builder *state, const struct pk_probe *probe,
                                   bool *has_callers) {
    struct pk_frame frame = {pk_site(probe->id, 0)};
    for (uint32_t node = probe->node;;) {
        const struct pk_probe_node *const call = &state->probes->nodes.items[node];
        PK_TRY(pk_builder_probe_name(state->builder, node, &frame.name));
        PK_TRY(pk_vector_push(&state->frames, frame));
        *has_callers = call->parent == PK_NONE;
        if (!has_known_caller(call))
            return NULL;
        frame.site = pk_site(call->call_site, 0);
        node = call->parent;
    }
}

static struct pk_error *add_context(struct probe_builder *state, uint32_t stack,
                                    const struct pk_probe *leaf, uint32_t *node) {
    bool has_callers;
    state->frames.count = 0;
    PK_TRY(add_frames(state, leaf, &has_callers));
    for (uint64_t callee = leaf->address; has_callers && stack != PK_NONE;) {
        const struct pk_trie_node caller = state->stacks->nodes.items[stack];
        PK_TRY(pk_tail_calls_between(&state->tail_calls, caller.site, callee, &state->calls));
        for (size_t i = state->calls.count; has_callers && i-- > 0;) {
            const struct pk_probe *const call =
                pk_probes_call_at(state->probes, state->calls.items[i].site);
            has_callers = call;
            if (call)
                PK_TRY(add_frames(state, call, &has_callers));
        }
        callee = caller.site;
        stack = caller.parent;
    }
    pk_frames_reverse(&state->frames, 0);
    PK_TRY(pk_builder_context(state->builder, &state->frames, node));
    set_checksum(state, *node, leaf->node);
    if (state->probes->nodes.items[leaf->node].parent != PK_NONE)
        state->builder->profile->nodes.items[*node].attributes |= PK_SAMPLE_WAS_INLINED;
    return NULL;
}

static struct pk_error *find_context(struct probe_builder *state, uint32_t stack,
                                     const struct pk_probe *leaf, uint32_t *node) {
    const uint64_t key = (uint64_t)stack << 32 | leaf->node;
    const uint64_t *const known = pk_map_find(&state->nodes, key);
    if (known) {
        *node = (uint32_t)*known;
        return NULL;
    }
    PK_TRY(add_context(state, stack, leaf, node));
    return pk_map_insert(&state->nodes, key, *node);
}

/* Zeros tell the probes that did not run from those that were optimised away. */
static struct pk_error *add_zeros(struct probe_builder *state, uint32_t node, uint32_t probe_node) {
    const uint64_t key = (uint64_t)node << 32 | probe_node;
    if (pk_map_find(&state->filled, key))
        return NULL;
    const struct pk_probe_node *const owner = &state->probes->nodes.items[probe_node];
    for (uint32_t i = 0; i < owner->probe_count; i++)
        PK_TRY(pk_builder_add_samples(state->builder, node,
                                      site_of(&state->probes->probes.items[owner->first_probe + i]),
                                      0));
    return pk_map_insert(&state->filled, key, 1);
}

/* No branch shows a call that was inlined, so the callee's entry stands for it. */
static struct pk_error *add_entry(struct probe_builder *state, uint32_t node, uint32_t probe_node,
                                  uint64_t count) {
    struct pk_sample *const profile = state->builder->profile;
    pk_sample_add_totals(profile, node, 0, count);
    const struct pk_sample_node callee = profile->nodes.items[node];
    const struct pk_probe_node *const call = &state->probes->nodes.items[probe_node];
    if (!has_known_caller(call) || callee.parent == PK_NONE)
        return NULL;
    set_checksum(state, callee.parent, call->parent);
    PK_TRY(pk_builder_add_samples(state->builder, callee.parent, callee.site, count));
    return pk_sample_add_row(
        profile, PK_SAMPLE_CALLS,
        (struct pk_sample_row){callee.site, count, callee.parent, callee.name});
}

static struct pk_error *add_context_probe(struct probe_builder *state, const struct pk_probe *probe,
                                          const struct pk_tally_row *range) {
    if (probe->type != PK_PROBE_BLOCK || !range->count)
        return NULL;
    uint32_t node;
    PK_TRY(find_context(state, range->context, probe, &node));
    PK_TRY(add_zeros(state, node, probe->node));
    PK_TRY(pk_builder_add_samples(state->builder, node, site_of(probe), range->count));
    return probe->id == PK_ENTRY_PROBE ? add_entry(state, node, probe->node, range->count) : NULL;
}

static struct pk_error *add_context_call(struct probe_builder *state,
                                         const struct pk_tally_row *branch) {
    const struct pk_probe *const probe = pk_probes_call_at(state->probes, branch->from);
    if (!probe)
        return NULL;
    uint32_t node, callee;
    PK_TRY(find_context(state, branch->context, probe, &node));
    PK_TRY(pk_builder_add_samples(state->builder, node, pk_site(probe->id, 0), branch->count));
    PK_TRY(pk_builder_callee(state->builder, branch->to, &callee));
    return callee == PK_NONE ? NULL
                             : pk_sample_add_call(state->builder->profile, node, site_of(probe),
                                                  callee, branch->count);
}

struct pk_error *pk_build_contexts_by_probes(struct pk_builder *builder, struct pk_tally *tally) {
    PK_CLEANUP(probe_builder_deinit)
    struct probe_builder state = {builder, &builder->program->probes, .stacks = &tally->stacks};
    PK_TRY(pk_tail_calls_init(&state.tail_calls, builder, &tally->branches));
    PK_TRY(pk_tally_group(&tally->ranges));
    for (struct pk_tally_rows rest = tally->ranges; rest.count;)
        PK_TRY(for_each_probe(&state, pk_tally_take_context(&rest), add_context_probe));
    for (size_t i = 0; i < tally->branches.count; i++)
        PK_TRY(add_context_call(&state, &tally->branches.items[i]));
    return pk_sample_freeze(builder->profile);
}
