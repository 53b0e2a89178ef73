#include "gen/sample/builder.h"

#include <inttypes.h>

#include "base/search.h"
#include "symbol/guid.h"
#include "symbol/suffixes.h"

void pk_builder_deinit(struct pk_builder *builder) {
    pk_source_deinit(&builder->source);
    pk_map_deinit(&builder->sampled);
    pk_map_deinit(&builder->range_by_address);
    pk_map_deinit(&builder->name_by_range);
    pk_vector_deinit(&builder->name_by_descriptor);
}

struct pk_error *pk_builder_range(struct pk_builder *builder, uint64_t address, uint32_t *range) {
    const uint64_t *const known = pk_map_find(&builder->range_by_address, address);
    if (known) {
        *range = (uint32_t)*known;
        return NULL;
    }
    PK_TRY(pk_functions_at(&builder->program->functions, address, range));
    return pk_map_insert(&builder->range_by_address, address, *range);
}

struct pk_error *pk_builder_function(struct pk_builder *builder, uint64_t address,
                                     uint32_t *function) {
    uint32_t range;
    PK_TRY(pk_builder_range(builder, address, &range));
    *function =
        range == PK_NONE ? PK_NONE : builder->program->functions.ranges.items[range].function;
    return NULL;
}

static struct pk_error *add_function(struct pk_builder *builder, uint64_t address,
                                     struct pk_map *functions) {
    uint32_t function;
    PK_TRY(pk_builder_function(builder, address, &function));
    return function == PK_NONE ? NULL : pk_map_add(functions, function, 1);
}

struct pk_error *pk_builder_find_sampled(struct pk_builder *builder, const struct pk_tally *tally) {
    struct pk_map *const sampled = &builder->sampled;
    for (size_t i = 0; i < tally->ranges.count; i++)
        PK_TRY(add_function(builder, tally->ranges.items[i].from, sampled));
    for (size_t i = 0; i < tally->branches.count; i++) {
        PK_TRY(add_function(builder, tally->branches.items[i].from, sampled));
        PK_TRY(add_function(builder, tally->branches.items[i].to, sampled));
    }
    for (size_t i = 0; builder->program->probe_file && i < tally->stacks.nodes.count; i++)
        PK_TRY(add_function(builder, tally->stacks.nodes.items[i].site, sampled));
    return NULL;
}

/* Appends a range of zero for each part of the functions that are keys of `chosen`. */
static struct pk_error *add_ranges(const struct pk_functions *functions,
                                   const struct pk_map *chosen, struct pk_tally_rows *ranges) {
    for (size_t i = 0; i < functions->ranges.count; i++) {
        const struct pk_function_range *const range = &functions->ranges.items[i];
        if (!chosen || pk_map_find(chosen, range->function))
            PK_TRY(pk_vector_push(ranges,
                                  (struct pk_tally_row){range->start, range->end - 1, 0, PK_NONE}));
    }
    return NULL;
}

/* Functions that the linker folded into this one have probes here too. */
static struct pk_error *add_aliases(const struct pk_functions *functions,
                                    const struct pk_function_range *range, struct pk_map *guids) {
    const struct pk_pair *const starts = functions->by_address.items;
    const size_t count = functions->by_address.count;
    for (size_t i = pk_pairs_lower_bound(starts, count, range->start);
         i < count && starts[i].key < range->end; i++)
        PK_TRY(pk_map_add(
            guids, pk_name_md5(pk_symbol_stem(functions->symbols->items[starts[i].value].name)),
            1));
    return NULL;
}

/* Probes count from their function's symbol. Without it, the function would seem to have none. */
static struct pk_error *check_placed(const struct pk_builder *builder) {
    const struct pk_program *const program = builder->program;
    const struct pk_functions *const functions = &program->functions;
    for (size_t i = 0; i < program->probes.trees.count; i++) {
        const struct pk_probe_tree *const tree = &program->probes.trees.items[i];
        const uint32_t descriptor = program->probes.nodes.items[tree->root].descriptor;
        if (tree->is_placed || descriptor == PK_NONE)
            continue;
        const struct pk_str name = program->probes.descriptors.items[descriptor].name;
        const uint32_t function = pk_interner_find(&functions->names, name);
        if (function != PK_NONE && pk_map_find(&builder->sampled, function) &&
            functions->items.items[function].first_symbol == PK_NONE)
            return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(program->object.path),
                                "keep its local symbols, or add --use-dwarf-correlation",
                                "%.*s ran, but has lost the symbol that its pseudo probes need",
                                PK_STR_ARG(name));
    }
    return NULL;
}

struct pk_error *pk_builder_read_probes(struct pk_builder *builder) {
    struct pk_program *const program = builder->program;
    const struct pk_functions *const functions = &program->functions;
    if (!program->probe_file)
        return NULL;
    PK_CLEANUP(pk_map_deinit) struct pk_map guids = {0};
    for (size_t i = 0; i < builder->sampled.pairs.count; i++) {
        const uint64_t number = builder->sampled.pairs.items[i].key;
        const struct pk_function *const function = &functions->items.items[number];
        PK_TRY(pk_map_add(&guids, pk_name_md5(functions->names.strings.items[number]), 1));
        for (uint32_t range = function->first_range; function->has_alias && range != PK_NONE;
             range = functions->ranges.items[range].next)
            PK_TRY(add_aliases(functions, &functions->ranges.items[range], &guids));
    }
    PK_TRY(pk_probes_read(&program->probes, program->probe_file, &program->symbols,
                          builder->options->fills_all_functions ? NULL : &guids));
    PK_TRY(check_placed(builder));
    return pk_vector_extend(&builder->name_by_descriptor, program->probes.descriptors.count);
}

struct pk_error *pk_builder_probe_name(struct pk_builder *builder, uint32_t node, uint32_t *name) {
    const struct pk_probes *const probes = &builder->program->probes;
    const uint32_t descriptor = probes->nodes.items[node].descriptor;
    const struct pk_str text =
        descriptor == PK_NONE ? (struct pk_str){0} : probes->descriptors.items[descriptor].name;
    if (!text.size ||
        (!builder->name_by_descriptor.items[descriptor] && memchr(text.data, 0, text.size)))
        return pk_error_new(PK_ERROR_MALFORMED, pk_in_file(builder->program->probe_file->path),
                            "probes must be inserted before inlining, as by clang "
                            "-fpseudo-probe-for-profiling, which rustc cannot do; or add "
                            "--use-dwarf-correlation",
                            "the function of GUID %" PRIu64
                            " has probes, but no name in .pseudo_probe_desc",
                            probes->nodes.items[node].guid);
    uint32_t *const known = &builder->name_by_descriptor.items[descriptor];
    if (!*known) {
        PK_TRY(pk_sample_name(builder->profile, text, name));
        *known = *name + 1;
    }
    *name = *known - 1;
    return NULL;
}

struct pk_error *pk_builder_count_nameless(struct pk_builder *builder,
                                           const struct pk_tally_rows *ranges) {
    const struct pk_program *const program = builder->program;
    uint64_t *const lost = &builder->report->ranges_without_source;
    for (size_t i = 0; i < ranges->count; i++) {
        uint32_t range;
        PK_TRY(pk_builder_range(builder, ranges->items[i].from, &range));
        if (range == PK_NONE ||
            (program->probe_file &&
             pk_program_probe_root(program, &program->functions.ranges.items[range]) == PK_NONE))
            *lost = pk_saturating_add(*lost, ranges->items[i].count);
    }
    return NULL;
}

/* Where DWARF and the symbols disagree, the probes know the name that the compiler will ask for. */
static struct pk_error *name_range(struct pk_builder *builder,
                                   const struct pk_function_range *range, uint32_t *name) {
    const struct pk_functions *const functions = &builder->program->functions;
    const uint32_t root = pk_program_probe_root(builder->program, range);
    if (root != PK_NONE && functions->items.items[range->function].has_alias)
        return pk_builder_probe_name(builder, root, name);
    return pk_sample_name(builder->profile,
                          pk_canonical_name(functions->names.strings.items[range->function]), name);
}

struct pk_error *pk_builder_callee(struct pk_builder *builder, uint64_t target, uint32_t *name) {
    uint32_t index;
    PK_TRY(pk_builder_range(builder, target, &index));
    const struct pk_function_range *const ranges = builder->program->functions.ranges.items;
    *name = PK_NONE;
    if (index == PK_NONE || ranges[index].start != target || !ranges[index].is_entry)
        return NULL;
    const uint64_t *const known = pk_map_find(&builder->name_by_range, index);
    if (known) {
        *name = (uint32_t)*known;
        return NULL;
    }
    PK_TRY(name_range(builder, &ranges[index], name));
    return pk_map_insert(&builder->name_by_range, index, *name);
}

struct pk_error *pk_builder_add_zeros(struct pk_builder *builder, struct pk_tally_rows *ranges) {
    struct pk_functions *const functions = &builder->program->functions;
    if (builder->options->fills_all_functions) {
        PK_TRY(pk_functions_find_all(functions));
        return add_ranges(functions, NULL, ranges);
    }
    PK_CLEANUP(pk_map_deinit) struct pk_map ran = {0};
    for (size_t i = 0; i < ranges->count; i++)
        PK_TRY(add_function(builder, ranges->items[i].from, &ran));
    return add_ranges(functions, &ran, ranges);
}

struct pk_error *pk_builder_context(struct pk_builder *builder, struct pk_frames *frames,
                                    uint32_t *node) {
    const struct pk_frame leaf = frames->items[--frames->count];
    pk_frames_compress(frames, builder->options->contexts.longest_recursion);
    /* This leaves room for the leaf, and for what it calls. */
    pk_frames_keep_innermost(
        frames, pk_min(builder->options->contexts.most_callers, PK_SAMPLE_MOST_FRAMES - 2));
    frames->items[frames->count++] = leaf;
    *node = PK_NONE;
    for (size_t i = 0; i < frames->count; i++)
        PK_TRY(pk_sample_child(builder->profile, *node, i ? frames->items[i - 1].site : 0,
                               frames->items[i].name, PK_SAMPLE_CALLED, node));
    return NULL;
}

/* Adds the totals of inlined instances to those of their callers. */
static void add_up_totals(struct pk_sample *profile) {
    for (size_t i = profile->nodes.count; i-- > 0;) {
        const struct pk_sample_node *const node = &profile->nodes.items[i];
        if (node->is_inlined)
            pk_sample_add_totals(profile, node->parent, node->total, 0);
    }
}

void pk_builder_cover_calls(struct pk_sample *profile) {
    struct pk_sample_table *const lines = &profile->tables[PK_SAMPLE_LINES];
    for (size_t i = 0; i < profile->functions.count; i++) {
        const uint32_t node = profile->functions.items[i];
        struct pk_sample_rows calls = pk_sample_rows(profile, PK_SAMPLE_CALLS, node);
        for (uint32_t j = calls.count ? lines->starts[node] : 0; calls.count; j++) {
            struct pk_sample_row *const line = &lines->rows.items[j];
            const struct pk_sample_rows here = pk_sample_take_site(&calls, line->site);
            uint64_t sum = 0;
            for (size_t k = 0; k < here.count; k++)
                sum = pk_saturating_add(sum, here.items[k].count);
            line->count = pk_max(line->count, sum);
        }
    }
}

void pk_builder_total_lines(struct pk_sample *profile) {
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        struct pk_sample_node *const node = &profile->nodes.items[i];
        const struct pk_sample_rows lines = pk_sample_rows(profile, PK_SAMPLE_LINES, i);
        node->total = 0;
        for (size_t j = 0; j < lines.count; j++)
            pk_sample_accumulate(node, &node->total, lines.items[j].count);
    }
    add_up_totals(profile);
}

struct pk_error *pk_builder_close_flat(struct pk_builder *builder) {
    add_up_totals(builder->profile);
    PK_TRY(pk_sample_freeze(builder->profile));
    pk_builder_cover_calls(builder->profile);
    if (builder->options->updates_totals)
        pk_builder_total_lines(builder->profile);
    return NULL;
}
