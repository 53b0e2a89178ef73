/* From stacks of addresses to the calling contexts of a line-based profile. */
#include "gen/sample/by_lines.h"

struct context_naming {
    struct pk_builder *builder;
    struct pk_tally *tally;
    uint32_t stack;
    struct pk_frames callers; /* The stack's calls, with the inlined ones among them. */
    struct pk_frames scratch;
    struct pk_map node_by_leaf; /* The key is a stack above an instance. */
    struct pk_tally_rows pieces;
};

static void naming_deinit(struct context_naming *naming) {
    pk_vector_deinit(&naming->callers);
    pk_vector_deinit(&naming->scratch);
    pk_map_deinit(&naming->node_by_leaf);
    pk_vector_deinit(&naming->pieces);
}

/* The compiler sees no caller beyond code without debug information, so contexts start after it. */
static struct pk_error *expand_stack(struct context_naming *naming, uint32_t stack) {
    struct pk_source *const source = &naming->builder->source;
    PK_TRY(pk_trie_path(&naming->tally->stacks, stack, &naming->scratch));
    naming->stack = stack;
    naming->callers.count = 0;
    for (size_t i = 0; i < naming->scratch.count; i++) {
        struct pk_position call;
        PK_TRY(pk_source_position_at(source, naming->scratch.items[i].site, &call));
        if (call.instance == PK_NONE)
            naming->callers.count = 0;
        PK_TRY(pk_source_frames(source, call.instance, pk_position_site(call), &naming->callers));
    }
    return NULL;
}

static struct pk_error *add_context(struct context_naming *naming, uint32_t stack,
                                    uint32_t instance, uint32_t *node) {
    struct pk_builder *const builder = naming->builder;
    if (stack != naming->stack)
        PK_TRY(expand_stack(naming, stack));
    *node = PK_NONE;
    if (instance == PK_NONE)
        return NULL;
    naming->scratch.count = 0;
    PK_TRY(pk_vector_append(&naming->scratch, naming->callers.items, naming->callers.count));
    PK_TRY(pk_source_frames(&builder->source, instance, 0, &naming->scratch));
    PK_TRY(pk_builder_context(builder, &naming->scratch, node));
    if (builder->source.instances.nodes.items[instance].parent != PK_NONE)
        builder->profile->nodes.items[*node].attributes |= PK_SAMPLE_WAS_INLINED;
    return NULL;
}

/* PK_NONE for code without debug information. */
static struct pk_error *find_context(struct context_naming *naming, uint32_t stack,
                                     uint32_t instance, uint32_t *node) {
    const uint64_t key = (uint64_t)stack << 32 | instance;
    const uint64_t *const known = pk_map_find(&naming->node_by_leaf, key);
    if (known) {
        *node = (uint32_t)*known;
        return NULL;
    }
    PK_TRY(add_context(naming, stack, instance, node));
    return pk_map_insert(&naming->node_by_leaf, key, *node);
}

/* Extends the last piece, whose instance is `open`, or starts another. */
static struct pk_error *add_address(struct context_naming *naming, const struct pk_tally_row *range,
                                    uint64_t address, uint32_t instance, uint32_t *open) {
    if (instance == *open && instance != PK_NONE) {
        naming->pieces.items[naming->pieces.count - 1].to = address;
        return NULL;
    }
    *open = instance;
    struct pk_tally_row piece = {address, address, range->count};
    PK_TRY(find_context(naming, range->context, instance, &piece.context));
    return pk_vector_push(&naming->pieces, piece);
}

static struct pk_error *cut_range(struct context_naming *naming, const struct pk_tally_row *range) {
    struct pk_source *const source = &naming->builder->source;
    struct pk_code *const code = &source->program->code;
    uint32_t open = PK_NONE;
    for (struct pk_code_run run = {.next = range->from}; pk_code_has_more(run, range->to);) {
        PK_TRY(pk_code_run(code, run.next, range->to, &run));
        for (uint32_t i = run.first; i < run.end; i++) {
            const struct pk_code_instruction at = code->instructions.items[i];
            struct pk_position position;
            PK_TRY(pk_source_position(source, i, &position));
            PK_TRY(add_address(naming, range, at.address, position.instance, &open));
            /* To LLVM, what follows a lock prefix is another instruction. */
            if (at.is_locked)
                PK_TRY(add_address(naming, range, at.address + 1, position.instance, &open));
        }
    }
    return NULL;
}

struct pk_error *pk_name_contexts(struct pk_builder *builder, struct pk_tally *tally) {
    PK_CLEANUP(naming_deinit) struct context_naming naming = {builder, tally, PK_NONE};
    PK_TRY(pk_tally_group(&tally->ranges));
    PK_TRY(pk_tally_group(&tally->branches));
    const bool are_named = tally->kind == PK_NAMED_CONTEXTS;
    uint64_t *const lost = &builder->report->ranges_without_source;
    for (size_t i = 0; i < tally->ranges.count; i++) {
        if (are_named && tally->ranges.items[i].context != PK_NONE) {
            PK_TRY(pk_vector_push(&naming.pieces, tally->ranges.items[i]));
            continue;
        }
        const size_t first = naming.pieces.count;
        PK_TRY(cut_range(&naming, &tally->ranges.items[i]));
        if (first == naming.pieces.count || naming.pieces.items[first].context == PK_NONE)
            *lost = pk_saturating_add(*lost, tally->ranges.items[i].count);
    }
    for (size_t i = 0; i < tally->branches.count; i++) {
        struct pk_tally_row *const branch = &tally->branches.items[i];
        if (are_named && branch->context != PK_NONE)
            continue;
        struct pk_position position;
        PK_TRY(pk_source_position_at(&builder->source, branch->from, &position));
        PK_TRY(find_context(&naming, branch->context, position.instance, &branch->context));
    }
    pk_vector_deinit(&tally->ranges);
    tally->ranges = naming.pieces;
    naming.pieces = (struct pk_tally_rows){0};
    tally->kind = PK_NAMED_CONTEXTS;
    return NULL;
}
