#include "gen/sample/by_probes.h"

#include "gen/sample/probe_lines.h"
#include "gen/sample/tail_calls.h"

/* The sheet that a probe node had last, and the stack that it was under. */
struct last_sheet {
    uint32_t sheet, stack;
    bool is_set;
};

struct probe_builder {
    struct pk_builder *builder;
    const struct pk_probes *probes;
    struct pk_probe_lines lines;
    struct pk_range_cutter cutter;
    struct last_sheet *sheets; /* By probe node. */

    /* For contexts. */
    const struct pk_trie *stacks;
    struct pk_tail_calls tail_calls;
    struct pk_frames calls, frames;
};

static void probe_builder_deinit(struct probe_builder *state) {
    pk_probe_lines_deinit(&state->lines);
    pk_range_cutter_deinit(&state->cutter);
    free(state->sheets);
    pk_tail_calls_deinit(&state->tail_calls);
    pk_vector_deinit(&state->calls);
    pk_vector_deinit(&state->frames);
}

static struct pk_error *probe_builder_init(struct probe_builder *state,
                                           struct pk_builder *builder) {
    state->builder = builder;
    state->probes = &builder->program->probes;
    state->lines = (struct pk_probe_lines){state->probes, builder->profile};
    PK_TRY(pk_allocate(&state->sheets, state->probes->nodes.count));
    return pk_probe_lines_init(&state->lines);
}

static uint32_t node_of(const struct probe_builder *state, uint32_t sheet) {
    return state->lines.sheets.items[sheet].node;
}

static struct pk_error *add_call(struct probe_builder *state, uint32_t sheet, uint64_t site,
                                 uint32_t callee, uint64_t count) {
    pk_probe_lines_add(&state->lines, sheet, site, 0);
    return pk_sample_add_row(state->builder->profile, PK_SAMPLE_CALLS,
                             (struct pk_sample_row){site, count, node_of(state, sheet), callee});
}

/* A call that lost its probe, as merged calls do, cuts the callee off from its callers. */
static bool has_known_caller(const struct pk_probe_node *node) {
    return node->parent != PK_NONE && node->call_site;
}

static struct pk_error *flat_sheet(struct probe_builder *state, uint32_t probe_node,
                                   uint32_t *sheet) {
    *sheet = state->sheets[probe_node].sheet;
    if (state->sheets[probe_node].is_set)
        return NULL;
    const struct pk_probe_node *const call = &state->probes->nodes.items[probe_node];
    uint32_t name, node, caller = PK_NONE;
    if (has_known_caller(call)) {
        PK_TRY(flat_sheet(state, call->parent, sheet));
        caller = node_of(state, *sheet);
    }
    PK_TRY(pk_builder_probe_name(state->builder, probe_node, &name));
    PK_TRY(pk_sample_child(state->builder->profile, caller, pk_site(call->call_site, 0), name,
                           caller == PK_NONE ? PK_SAMPLE_CALLED : PK_SAMPLE_INLINED, &node));
    PK_TRY(pk_probe_lines_sheet(&state->lines, node, probe_node, sheet));
    state->sheets[probe_node] = (struct last_sheet){*sheet, PK_NONE, true};
    return NULL;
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
    uint32_t sheet;
    PK_TRY(flat_sheet(state, probe->node, &sheet));
    pk_probe_lines_add(&state->lines, sheet, pk_probe_site(probe), range->count);
    if (probe->id == PK_ENTRY_PROBE)
        pk_sample_add_totals(state->builder->profile, node_of(state, sheet), 0, range->count);
    return NULL;
}

static struct pk_error *add_flat_call(struct probe_builder *state,
                                      const struct pk_tally_row *branch) {
    uint32_t callee, sheet;
    PK_TRY(pk_builder_callee(state->builder, branch->to, &callee));
    const struct pk_probe *const probe =
        callee == PK_NONE ? NULL : pk_probes_call_at(state->probes, branch->from);
    if (!probe)
        return NULL;
    PK_TRY(flat_sheet(state, probe->node, &sheet));
    return add_call(state, sheet, pk_site(probe->id, 0), callee, branch->count);
}

struct pk_error *pk_build_by_probes(struct pk_builder *builder, struct pk_tally *tally) {
    PK_CLEANUP(probe_builder_deinit) struct probe_builder state = {0};
    PK_TRY(probe_builder_init(&state, builder));
    PK_TRY(pk_builder_add_zeros(builder, &tally->ranges));
    PK_TRY(for_each_probe(&state, tally->ranges, add_flat_probe));
    for (size_t i = 0; i < tally->branches.count; i++)
        PK_TRY(add_flat_call(&state, &tally->branches.items[i]));
    return pk_builder_close_flat(builder);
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
    if (state->probes->nodes.items[leaf->node].parent != PK_NONE)
        state->builder->profile->nodes.items[*node].attributes |= PK_SAMPLE_WAS_INLINED;
    return NULL;
}

static struct pk_error *context_sheet(struct probe_builder *state, uint32_t stack,
                                      const struct pk_probe *leaf, uint32_t *sheet) {
    struct last_sheet *const last = &state->sheets[leaf->node];
    *sheet = last->sheet;
    if (last->is_set && last->stack == stack)
        return NULL;
    uint32_t node;
    PK_TRY(add_context(state, stack, leaf, &node));
    PK_TRY(pk_probe_lines_sheet(&state->lines, node, leaf->node, sheet));
    *last = (struct last_sheet){*sheet, stack, true};
    return NULL;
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
    uint32_t sheet;
    PK_TRY(pk_probe_lines_sheet(&state->lines, callee.parent, call->parent, &sheet));
    pk_probe_lines_add(&state->lines, sheet, pk_site(call->call_site, 0), count);
    return add_call(state, sheet, pk_site(call->call_site, 0), callee.name, count);
}

static struct pk_error *add_context_probe(struct probe_builder *state, const struct pk_probe *probe,
                                          const struct pk_tally_row *range) {
    if (probe->type != PK_PROBE_BLOCK || !range->count)
        return NULL;
    uint32_t sheet;
    PK_TRY(context_sheet(state, range->context, probe, &sheet));
    pk_probe_lines_add_zeros(&state->lines, sheet);
    pk_probe_lines_add(&state->lines, sheet, pk_probe_site(probe), range->count);
    return probe->id == PK_ENTRY_PROBE
               ? add_entry(state, node_of(state, sheet), probe->node, range->count)
               : NULL;
}

static struct pk_error *add_context_call(struct probe_builder *state,
                                         const struct pk_tally_row *branch) {
    const struct pk_probe *const probe = pk_probes_call_at(state->probes, branch->from);
    if (!probe)
        return NULL;
    uint32_t sheet, callee;
    PK_TRY(context_sheet(state, branch->context, probe, &sheet));
    pk_probe_lines_add(&state->lines, sheet, pk_site(probe->id, 0), branch->count);
    PK_TRY(pk_builder_callee(state->builder, branch->to, &callee));
    return callee == PK_NONE ? NULL
                             : add_call(state, sheet, pk_probe_site(probe), callee, branch->count);
}

struct pk_error *pk_build_contexts_by_probes(struct pk_builder *builder, struct pk_tally *tally) {
    PK_CLEANUP(probe_builder_deinit) struct probe_builder state = {.stacks = &tally->stacks};
    PK_TRY(probe_builder_init(&state, builder));
    PK_TRY(pk_tail_calls_init(&state.tail_calls, builder, &tally->branches));
    PK_TRY(pk_tally_group(&tally->ranges));
    for (struct pk_tally_rows rest = tally->ranges; rest.count;)
        PK_TRY(for_each_probe(&state, pk_tally_take_context(&rest), add_context_probe));
    for (size_t i = 0; i < tally->branches.count; i++)
        PK_TRY(add_context_call(&state, &tally->branches.items[i]));
    return pk_sample_freeze(builder->profile);
}
