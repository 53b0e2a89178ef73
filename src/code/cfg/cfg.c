#include "code/cfg/cfg.h"

#include "base/number.h"
#include "code/cfg/body.h"

struct graph_builder {
    struct pk_cfg *graph;
    struct pk_body body;
    size_t next_table_edge;
    size_t next_guarded;
};

static void builder_deinit(struct graph_builder *builder) { pk_body_deinit(&builder->body); }

/* A direct jump that stays in its fragment. To BOLT any other is a tail call. */
static bool is_local_jump(const struct pk_body *body, const struct pk_body_instruction *jump) {
    return jump->destination != PK_NONE &&
           body->instructions.items[jump->destination].fragment == jump->fragment;
}

/* BOLT lets execution go on after int3, which pads the space between functions. */
static bool is_soft_trap(const struct pk_body *body, uint32_t number) {
    enum { INT3 = 0xcc };
    return body->instructions.items[number].flow == PK_FLOW_TRAP &&
           body->image->object->machine == PK_MACHINE_X86_64 &&
           *pk_body_bytes(body, number) == INT3;
}

static bool continues(const struct pk_body *body, uint32_t number) {
    return !pk_body_never_continues(&body->instructions.items[number]) ||
           is_soft_trap(body, number);
}

static bool adjoins_next(const struct pk_body *body, uint32_t number) {
    const struct pk_body_instruction *const instruction = &body->instructions.items[number];
    return number + 1 < body->instructions.count &&
           instruction[1].fragment == instruction->fragment &&
           instruction[1].address == instruction->address + instruction->size;
}

static bool ends_block(const struct pk_body *body, uint32_t number) {
    const struct pk_body_instruction *const instruction = &body->instructions.items[number];
    if (!adjoins_next(body, number) || instruction[1].labels)
        return true;
    if (instruction->flow != PK_FLOW_CONDITIONAL && continues(body, number))
        return false;
    /* BOLT keeps a jump with the conditional branch or the trap before it. */
    const bool keeps_jump =
        instruction->flow == PK_FLOW_TRAP ||
        (instruction->flow == PK_FLOW_CONDITIONAL && is_local_jump(body, instruction));
    return !(keeps_jump && instruction[1].flow == PK_FLOW_JUMP &&
             is_local_jump(body, &instruction[1]));
}

static struct pk_error *cut_blocks(struct graph_builder *builder) {
    struct pk_body *const body = &builder->body;
    struct pk_cfg *const graph = builder->graph;
    for (uint32_t i = 0; i < body->instructions.count; i++) {
        struct pk_body_instruction *const instruction = &body->instructions.items[i];
        if (!i || ends_block(body, i - 1))
            PK_TRY(pk_vector_push(
                &graph->blocks,
                (struct pk_cfg_block){
                    .address = instruction->address,
                    .fragment = instruction->fragment,
                    .is_entry = instruction->labels & PK_LABEL_ENTRY,
                    .is_landing_pad = instruction->labels & PK_LABEL_LANDING_PAD,
                    .is_address_taken = instruction->labels & PK_LABEL_ADDRESS_TAKEN,
                    .is_padding = !instruction->labels && i && !continues(body, i - 1),
                }));
        instruction->block = (uint32_t)graph->blocks.count - 1;
        struct pk_cfg_block *const block = &graph->blocks.items[instruction->block];
        block->size += instruction->size;
        block->instructions += !instruction->is_nop;
        block->is_padding &= instruction->is_nop || instruction->flow == PK_FLOW_TRAP;
    }
    return NULL;
}

static struct pk_error *add_edge(struct graph_builder *builder, uint32_t from, uint32_t to,
                                 struct pk_cfg_edge edge) {
    struct pk_cfg *const graph = builder->graph;
    const struct pk_body_instruction *const instructions = builder->body.instructions.items;
    edge.source = instructions[from].address;
    edge.from = instructions[from].block;
    edge.to = instructions[to].block;
    /* Both ways of a conditional branch may lead to one block. A table's edges are distinct. */
    if (edge.kind != PK_EDGE_TABLE && pk_cfg_edge_between(graph, edge.from, edge.to) != PK_NONE)
        return NULL;
    PK_TRY(pk_vector_push(&graph->edges, edge));
    graph->blocks.items[edge.from].edge_count++;
    graph->blocks.items[edge.to].predecessors += !edge.is_dead;
    return NULL;
}

static uint32_t find_landing_pad(struct graph_builder *builder, uint64_t call) {
    const struct pk_guarded_ranges *const ranges = &builder->body.guarded;
    while (builder->next_guarded < ranges->count &&
           ranges->items[builder->next_guarded].end <= call)
        builder->next_guarded++;
    if (builder->next_guarded == ranges->count || ranges->items[builder->next_guarded].start > call)
        return PK_NONE;
    return pk_cfg_block_at(builder->graph, ranges->items[builder->next_guarded].landing_pad);
}

static struct pk_error *add_call(struct graph_builder *builder,
                                 const struct pk_body_instruction *instruction) {
    const bool is_tail = instruction->flow != PK_FLOW_CALL;
    builder->graph->blocks.items[instruction->block].call_count++;
    return pk_vector_push(
        &builder->graph->calls,
        (struct pk_cfg_call){
            .address = instruction->address,
            .target = instruction->target,
            .block = instruction->block,
            .landing_pad = is_tail ? PK_NONE : find_landing_pad(builder, instruction->address),
            .probe = PK_NONE,
            .is_tail = is_tail,
            .is_conditional = instruction->flow == PK_FLOW_CONDITIONAL,
        });
}

static struct pk_error *add_jump(struct graph_builder *builder, uint32_t number) {
    const struct pk_body *const body = &builder->body;
    const struct pk_body_instruction *const jump = &body->instructions.items[number];
    struct pk_cfg_block *const block = &builder->graph->blocks.items[jump->block];
    if (jump->destination != PK_NONE)
        return add_edge(builder, number, jump->destination,
                        (struct pk_cfg_edge){.kind = PK_EDGE_TAKEN});
    for (size_t *next = &builder->next_table_edge;
         *next < body->table_edges.count && body->table_edges.items[*next].key == number; ++*next)
        PK_TRY(add_edge(builder, number, (uint32_t)body->table_edges.items[*next].value,
                        (struct pk_cfg_edge){.kind = PK_EDGE_TABLE}));
    if (jump->is_indirect && block->edge_count)
        return NULL;
    block->has_unknown_targets = jump->is_indirect;
    return add_call(builder, jump);
}

/* Whether the block whose last instruction is `last` cannot really run to its end. */
static bool is_dead_end(const struct graph_builder *builder, uint32_t last) {
    const struct pk_body_instruction *instruction = &builder->body.instructions.items[last];
    const struct pk_cfg_block *const block = &builder->graph->blocks.items[instruction->block];
    while (instruction->is_nop && instruction->address > block->address)
        instruction--;
    return block->is_padding || instruction->flow == PK_FLOW_TRAP ||
           pk_body_calls_dead_end(&builder->body, instruction);
}

static struct pk_error *add_fall_through(struct graph_builder *builder, uint32_t last) {
    const struct pk_body_instruction *const instruction = &builder->body.instructions.items[last];
    return add_edge(builder, last, last + 1,
                    (struct pk_cfg_edge){
                        .kind = PK_EDGE_FALL_THROUGH,
                        .is_dead = is_dead_end(builder, last),
                        .is_hidden = instruction[1].labels == PK_LABEL_UNKNOWN_TO_BOLT &&
                                     instruction->flow != PK_FLOW_CONDITIONAL,
                    });
}

static struct pk_error *connect_blocks(struct graph_builder *builder) {
    const struct pk_body *const body = &builder->body;
    struct pk_cfg *const graph = builder->graph;
    for (uint32_t i = 0; i < body->instructions.count; i++) {
        const struct pk_body_instruction *const instruction = &body->instructions.items[i];
        struct pk_cfg_block *const block = &graph->blocks.items[instruction->block];
        if (instruction->address == block->address) {
            block->first_edge = (uint32_t)graph->edges.count;
            block->first_call = (uint32_t)graph->calls.count;
        }
        if (instruction->flow == PK_FLOW_CALL)
            PK_TRY(add_call(builder, instruction));
        else if (instruction->flow == PK_FLOW_JUMP || instruction->flow == PK_FLOW_CONDITIONAL)
            PK_TRY(add_jump(builder, i));
        block->returns = instruction->flow == PK_FLOW_RETURN;
        if (adjoins_next(body, i) && instruction[1].block != instruction->block &&
            continues(body, i))
            PK_TRY(add_fall_through(builder, i));
    }
    return NULL;
}

struct pk_error *pk_cfg_init(struct pk_cfg *graph, const struct pk_image *image,
                             uint32_t fragment) {
    *graph = (struct pk_cfg){.function = image->fragments.items[fragment].function};
    PK_CLEANUP(builder_deinit) struct graph_builder builder = {graph};
    PK_TRY(pk_body_init(&builder.body, image, fragment));
    PK_TRY(cut_blocks(&builder));
    graph->entry = pk_cfg_block_at(graph, image->fragments.items[graph->function].address);
    graph->has_invalid_code = builder.body.has_invalid_code;
    return connect_blocks(&builder);
}

void pk_cfg_attach_probes(struct pk_cfg *graph, const struct pk_probes *probes) {
    for (size_t i = 0; i < graph->blocks.count; i++) {
        struct pk_cfg_block *const block = &graph->blocks.items[i];
        const size_t first = pk_probes_lower_bound(probes, block->address);
        size_t end = first;
        while (end < probes->by_address.count &&
               probes->by_address.items[end].key - block->address < block->size)
            end++;
        block->first_probe = (uint32_t)first;
        block->probe_count = (uint32_t)(end - first);
    }
    for (size_t i = 0; i < graph->calls.count; i++) {
        const struct pk_probe *const probe =
            pk_probes_call_at(probes, graph->calls.items[i].address);
        graph->calls.items[i].probe = probe ? (uint32_t)(probe - probes->probes.items) : PK_NONE;
    }
}

uint32_t pk_cfg_block_at(const struct pk_cfg *graph, uint64_t address) {
    size_t low = 0, high = graph->blocks.count;
    while (low < high) {
        const size_t middle = low + ((high - low) / 2);
        const struct pk_cfg_block *const block = &graph->blocks.items[middle];
        if (address < block->address)
            high = middle;
        else if (address - block->address >= block->size)
            low = middle + 1;
        else
            return (uint32_t)middle;
    }
    return PK_NONE;
}

uint32_t pk_cfg_call_at(const struct pk_cfg *graph, uint64_t address) {
    size_t low = 0, high = graph->calls.count;
    while (low < high) {
        const size_t middle = low + ((high - low) / 2);
        if (graph->calls.items[middle].address == address)
            return (uint32_t)middle;
        if (graph->calls.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return PK_NONE;
}

uint32_t pk_cfg_edge_between(const struct pk_cfg *graph, uint32_t from, uint32_t to) {
    const struct pk_cfg_block *const block = &graph->blocks.items[from];
    uint32_t low = block->first_edge, high = low + block->edge_count;
    /* Only a table gives a block more than two edges, and its edges are sorted by target. */
    while (high - low > 2) {
        const uint32_t middle = low + ((high - low) / 2);
        if (graph->edges.items[middle].to <= to)
            low = middle;
        else
            high = middle;
    }
    for (; low < high; low++)
        if (graph->edges.items[low].to == to)
            return low;
    return PK_NONE;
}

void pk_cfg_deinit(struct pk_cfg *graph) {
    pk_vector_deinit(&graph->blocks);
    pk_vector_deinit(&graph->edges);
    pk_vector_deinit(&graph->calls);
}
