#include "gen/sample/by_lines.h"

#include "code/dwarf/discriminator.h"
#include "symbol/suffixes.h"

/* The instructions of one copy of a line, whose count is the largest of theirs. */
struct counted_line {
    struct pk_pair copy;
    size_t row; /* Among the profile's lines. */
};

struct line_builder {
    struct pk_builder *builder;
    bool has_contexts;
    struct pk_map node_by_instance;
    struct pk_range_cutter cutter;
    struct pk_frames frames;
    PK_VECTOR(struct counted_line) counted;
    struct pk_index index;              /* Of those. */
    double located, without_first_line; /* Counts of lines. */
};

static void line_builder_deinit(struct line_builder *lines) {
    pk_map_deinit(&lines->node_by_instance);
    pk_range_cutter_deinit(&lines->cutter);
    pk_vector_deinit(&lines->frames);
    pk_vector_deinit(&lines->counted);
    pk_index_deinit(&lines->index);
}

/* The node of an instance, in a profile without contexts. */
static struct pk_error *inlined_node(struct line_builder *lines, uint32_t instance,
                                     uint32_t *node) {
    struct pk_builder *const builder = lines->builder;
    const uint64_t *const known = pk_map_find(&lines->node_by_instance, instance);
    if (known) {
        *node = (uint32_t)*known;
        return NULL;
    }
    const struct pk_trie_node call = builder->source.instances.nodes.items[instance];
    uint32_t caller = PK_NONE;
    if (call.parent != PK_NONE)
        PK_TRY(inlined_node(lines, call.parent, &caller));
    PK_TRY(pk_sample_child(builder->profile, caller,
                           pk_source_base_site(&builder->source, call.site), call.name,
                           caller == PK_NONE ? PK_SAMPLE_CALLED : PK_SAMPLE_INLINED, node));
    return pk_map_insert(&lines->node_by_instance, instance, *node);
}

static struct pk_error *raise_line(struct line_builder *lines, uint32_t node,
                                   struct pk_position position, uint64_t count) {
    const struct pk_builder *const builder = lines->builder;
    lines->located += (double)count;
    if (PK_UNLIKELY(position.lacks_first_line))
        lines->without_first_line += (double)count;
    const enum pk_discriminator_style style = builder->program->discriminators;
    count = pk_saturating_multiply(count, pk_discriminator_factor(style, position.discriminator));
    const uint64_t site = pk_source_base_site(&builder->source, pk_position_site(position));
    /* GCC numbers each copy that it makes of a line. They get a row each, and so add up. */
    const struct pk_pair copy =
        style == PK_DISCRIMINATORS_OF_GCC
            ? (struct pk_pair){position.instance, pk_position_site(position)}
            : (struct pk_pair){node, site};
    const uint64_t hash = pk_trie_hash((uint32_t)copy.key, (struct pk_frame){copy.value});
    const struct pk_sample_table *const table = &builder->profile->tables[PK_SAMPLE_LINES];
    for (struct pk_lookup at = pk_index_lookup(&lines->index, hash); pk_lookup_next(&at);) {
        const struct counted_line *const known = &lines->counted.items[at.row];
        if (known->copy.key == copy.key && known->copy.value == copy.value) {
            table->rows.items[known->row].count =
                pk_max(table->rows.items[known->row].count, count);
            return NULL;
        }
    }
    PK_TRY(pk_vector_push(&lines->counted, (struct counted_line){copy, table->rows.count}));
    PK_TRY(pk_sample_add_line(builder->profile, node, site, count));
    return pk_index_insert(&lines->index, hash, lines->counted.count - 1);
}

/* Totals count bytes. With contexts they count instructions, and a lock prefix as one, as LLVM. */
static struct pk_error *add_run(struct line_builder *lines, struct pk_code_run run,
                                const struct pk_tally_row *range) {
    struct pk_builder *const builder = lines->builder;
    struct pk_position position, last = {.instance = PK_NONE};
    uint32_t node = range->context;
    for (uint32_t i = run.first; i < run.end; i++) {
        PK_TRY(pk_source_position(&builder->source, i, &position));
        if (position.instance == PK_NONE)
            continue;
        if (!lines->has_contexts && position.instance != last.instance)
            PK_TRY(inlined_node(lines, position.instance, &node));
        if (position.instance != last.instance ||
            pk_position_site(position) != pk_position_site(last))
            PK_TRY(raise_line(lines, node, position, range->count));
        last = position;
        const struct pk_code_instruction *const at = &builder->program->code.instructions.items[i];
        const unsigned weight = lines->has_contexts ? 1U + at->is_locked : at->size;
        pk_sample_add_totals(builder->profile, node, pk_saturating_multiply(range->count, weight),
                             0);
    }
    return NULL;
}

static struct pk_error *add_ranges(struct line_builder *lines, struct pk_tally_rows ranges) {
    PK_TRY(pk_cut_ranges(&lines->cutter, ranges));
    for (size_t i = 0; i < lines->cutter.pieces.count; i++) {
        const struct pk_tally_row *const piece = &lines->cutter.pieces.items[i];
        if (lines->has_contexts && !piece->count)
            continue;
        for (struct pk_code_run run = {.next = piece->from}; pk_code_has_more(run, piece->to);) {
            PK_TRY(pk_code_run(&lines->builder->program->code, run.next, piece->to, &run));
            PK_TRY(add_run(lines, run, piece));
        }
    }
    return NULL;
}

/* The context that a call leads to. It is shortened as that of the callee's lines was. */
static struct pk_error *callee_context(struct line_builder *lines, uint32_t caller, uint64_t site,
                                       uint32_t callee, uint32_t *node) {
    const struct pk_sample_node *const nodes = lines->builder->profile->nodes.items;
    lines->frames.count = 0;
    PK_TRY(pk_vector_push(&lines->frames, (struct pk_frame){0, callee}));
    for (; caller != PK_NONE; site = nodes[caller].site, caller = nodes[caller].parent)
        PK_TRY(pk_vector_push(&lines->frames, (struct pk_frame){site, nodes[caller].name}));
    pk_frames_reverse(&lines->frames, 0);
    return pk_builder_context(lines->builder, &lines->frames, node);
}

static struct pk_error *add_call(struct line_builder *lines, const struct pk_tally_row *branch) {
    struct pk_builder *const builder = lines->builder;
    uint32_t callee, node = branch->context, entered;
    PK_TRY(pk_builder_callee(builder, branch->to, &callee));
    if (callee == PK_NONE)
        return NULL;
    struct pk_position position;
    PK_TRY(pk_source_position_at(&builder->source, branch->from, &position));
    const uint64_t site = pk_source_base_site(&builder->source, pk_position_site(position));
    if (!lines->has_contexts && position.instance != PK_NONE)
        PK_TRY(inlined_node(lines, position.instance, &node));
    if (node != PK_NONE && position.instance != PK_NONE)
        PK_TRY(pk_sample_add_call(builder->profile, node, site, callee, branch->count));
    PK_TRY(branch->context == PK_NONE ? pk_sample_root(builder->profile, callee, &entered)
                                      : callee_context(lines, node, site, callee, &entered));
    pk_sample_add_totals(builder->profile, entered, 0, branch->count);
    return NULL;
}

/*
 * GCC makes clones of a function, which calls enter like the function itself. It takes every target
 * on a line for that of an indirect call, so direct ones must stay out.
 */
static struct pk_error *add_call_for_gcc(struct line_builder *lines,
                                         const struct pk_tally_row *branch) {
    struct pk_builder *const builder = lines->builder;
    const struct pk_symbol *const symbol =
        pk_functions_symbol_at(&builder->program->functions, branch->to);
    if (!symbol || symbol->address != branch->to || pk_is_cold_part(symbol->name))
        return NULL;
    uint32_t function, callee, entered, instruction, node;
    PK_TRY(pk_builder_function(builder, branch->to, &function));
    if (function == PK_NONE)
        return NULL;
    PK_TRY(pk_sample_name(
        builder->profile,
        pk_canonical_name(builder->program->functions.names.strings.items[function]), &callee));
    PK_TRY(pk_sample_root(builder->profile, callee, &entered));
    struct pk_position position;
    PK_TRY(pk_source_position_at(&builder->source, branch->from, &position));
    if (position.instance == PK_NONE) {
        pk_sample_add_totals(builder->profile, entered, 0, branch->count);
        return NULL;
    }
    PK_TRY(inlined_node(lines, position.instance, &node));
    PK_TRY(pk_code_at(&builder->program->code, branch->from, &instruction));
    const struct pk_code_instruction source =
        builder->program->code.instructions.items[instruction];
    /* A loop, or the step into the part that was cut off the function. */
    if (node == entered &&
        (source.flow != PK_FLOW_CALL || pk_canonical_name(symbol->name).size < symbol->name.size))
        return NULL;
    pk_sample_add_totals(builder->profile, entered, 0, branch->count);
    const uint64_t site = pk_source_base_site(&builder->source, pk_position_site(position));
    return source.is_indirect
               ? pk_sample_add_call(builder->profile, node, site, callee, branch->count)
               : NULL;
}

static struct pk_error *add_calls(struct line_builder *lines, const struct pk_tally *tally) {
    for (size_t i = 0; i < tally->branches.count; i++) {
        const struct pk_tally_row *const branch = &tally->branches.items[i];
        if (branch->context != PK_NONE)
            lines->builder->profile->nodes.items[branch->context].has_profile = true;
        PK_TRY((lines->builder->program->is_for_gcc ? add_call_for_gcc : add_call)(lines, branch));
    }
    return NULL;
}

static struct pk_error *add_vtable(struct line_builder *lines, const struct pk_tally_row *load) {
    struct pk_builder *const builder = lines->builder;
    struct pk_position position;
    PK_TRY(pk_source_position_at(&builder->source, load->from, &position));
    if (position.instance == PK_NONE)
        return NULL;
    uint32_t node, name;
    PK_TRY(inlined_node(lines, position.instance, &node));
    PK_TRY(pk_sample_name(builder->profile, builder->program->symbols.items[load->to].name, &name));
    return pk_sample_add_vtable(builder->profile, node,
                                pk_source_base_site(&builder->source, pk_position_site(position)),
                                name, load->count);
}

/*
 * The compiler counts lines from a function's first. Thunks have none and need none, and neither
 * does a library that will not be built again.
 */
static struct pk_error *check_first_lines(const struct line_builder *lines) {
    enum { MOST_QUIET_PERCENT = 10, MOST_USABLE_PERCENT = 50 };
    if (100 * lines->without_first_line <= (double)MOST_QUIET_PERCENT * lines->located)
        return NULL;
    const double percent = 100 * lines->without_first_line / lines->located;
    struct pk_error *const error = pk_error_new(
        PK_ERROR_UNSUPPORTED, pk_in_file(lines->builder->program->dwarf.object->path),
        "add -fdebug-info-for-profiling to -gline-tables-only, or use -g; with rustc, use "
        "-Cdebuginfo=1",
        "for %.0f%% of the counts, its debug information does not give the first lines of "
        "functions, so the compiler could not use them",
        percent);
    if (percent > (double)MOST_USABLE_PERCENT)
        return error;
    pk_warn(lines->builder->options->inputs.events.reporter, error);
    return NULL;
}

struct pk_error *pk_build_by_lines(struct pk_builder *builder, struct pk_tally *tally) {
    PK_CLEANUP(line_builder_deinit) struct line_builder lines = {builder};
    PK_TRY(pk_builder_add_zeros(builder, &tally->ranges));
    PK_TRY(add_ranges(&lines, tally->ranges));
    PK_TRY(check_first_lines(&lines));
    PK_TRY(add_calls(&lines, tally));
    for (size_t i = 0; i < tally->vtable_loads.count; i++)
        PK_TRY(add_vtable(&lines, &tally->vtable_loads.items[i]));
    return pk_builder_close_flat(builder);
}

/* Keeps the lowest site as the key, and its count as the value. */
static void note_line(struct pk_pair *first, uint64_t site, uint64_t count) {
    if (site < first->key)
        *first = (struct pk_pair){site, count};
    else if (site == first->key)
        first->value = pk_saturating_add(first->value, count);
}

/* No branch shows a call that was inlined, so the callee's first line stands for it. */
static struct pk_error *infer_calls(struct pk_sample *profile) {
    PK_AUTO_FREE struct pk_pair *first_lines = NULL;
    PK_TRY(pk_allocate(&first_lines, profile->nodes.count));
    for (size_t i = 0; i < profile->nodes.count; i++)
        first_lines[i].key = UINT64_MAX;
    for (size_t i = 0; i < profile->tables[PK_SAMPLE_LINES].rows.count; i++) {
        const struct pk_sample_row *const line = &profile->tables[PK_SAMPLE_LINES].rows.items[i];
        note_line(&first_lines[line->node], line->site, line->count);
    }
    for (size_t i = profile->nodes.count; i-- > 0;) {
        const struct pk_sample_node callee = profile->nodes.items[i];
        if (!callee.has_profile || callee.head || callee.parent == PK_NONE)
            continue;
        const uint64_t calls =
            pk_max(first_lines[i].value, callee.total || first_lines[i].key == UINT64_MAX);
        PK_TRY(pk_sample_add_line(profile, callee.parent, callee.site, calls));
        PK_TRY(pk_sample_add_call(profile, callee.parent, callee.site, callee.name, calls));
        pk_sample_add_totals(profile, callee.parent, calls, 0);
        note_line(&first_lines[callee.parent], callee.site, calls);
    }
    return NULL;
}

struct pk_error *pk_build_contexts_by_lines(struct pk_builder *builder, struct pk_tally *tally) {
    PK_CLEANUP(line_builder_deinit) struct line_builder lines = {builder, .has_contexts = true};
    PK_TRY(pk_tally_group(&tally->ranges));
    for (struct pk_tally_rows rest = tally->ranges; rest.count;) {
        const struct pk_tally_rows ranges = pk_tally_take_context(&rest);
        if (ranges.items->context == PK_NONE)
            continue;
        builder->profile->nodes.items[ranges.items->context].has_profile = true;
        PK_TRY(add_ranges(&lines, ranges));
    }
    PK_TRY(check_first_lines(&lines));
    PK_TRY(add_calls(&lines, tally));
    PK_TRY(infer_calls(builder->profile));
    PK_TRY(pk_sample_freeze(builder->profile));
    if (builder->options->updates_totals)
        pk_builder_total_lines(builder->profile);
    pk_builder_cover_calls(builder->profile);
    return NULL;
}
