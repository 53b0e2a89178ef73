#include "match/inputs/scan.h"

#include "code/cfg/cfg.h"

/* One block, as it is being read. */
struct open_block {
    struct pk_match_block row;
    uint64_t comparison;
    uint64_t branch; /* The address of its conditional branch. */
    bool is_negated;
};

/* A shared library calls its own functions through its PLT. */
static uint32_t find_callee(const struct pk_image *image, uint64_t target) {
    const uint32_t fragment = pk_image_fragment_at(image, target);
    struct pk_str name, suffix;
    uint64_t definition;
    if (fragment != PK_NONE && image->fragments.items[fragment].is_stub &&
        pk_str_split_last(image->fragments.items[fragment].name, '@', &name, &suffix) &&
        pk_image_find(image, name, &definition))
        return pk_image_fragment_at(image, definition);
    return fragment;
}

static struct pk_error *add_call(struct pk_scan *scan, const struct pk_scanner *scanner,
                                 struct pk_match_block *block, const struct pk_cfg_call *call) {
    const uint32_t fragment = call->target ? find_callee(scanner->image, call->target) : PK_NONE;
    uint32_t root = PK_NONE;
    if (fragment != PK_NONE) {
        const uint64_t leaf = scanner->callees[fragment].leaf;
        root = scanner->callees[fragment].root;
        block->hash = pk_hash_pair(block->hash, leaf);
        pk_sketch_add(&block->sketch, leaf);
        pk_sketch_add(&block->sketch, leaf >> 8);
    }
    block->is_sink |= call->is_tail;
    block->is_doomed |=
        call->target && !call->is_conditional && !pk_image_may_return(scanner->image, call->target);
    return pk_vector_push(&scan->calls,
                          (struct pk_match_call){call->address, call->target, call->block, PK_NONE,
                                                 root, call->is_conditional});
}

static void take_in(struct open_block *block, const struct pk_instruction_print *print,
                    uint64_t address) {
    block->row.hash = pk_hash_pair(block->row.hash, print->detail + print->is_negated);
    if (!print->is_incidental) {
        pk_sketch_add(&block->row.sketch, print->operation);
        pk_sketch_add(&block->row.sketch, print->detail);
    }
    if (print->is_comparison)
        block->comparison = print->detail;
    if (print->is_conditional) {
        block->row.condition = pk_hash_pair(block->comparison, print->detail);
        block->branch = address;
        block->is_negated = print->is_negated;
    }
}

static struct pk_error *add_instructions(struct pk_scan *scan, const struct pk_scanner *scanner,
                                         const struct pk_cfg *graph,
                                         const struct pk_cfg_block *block,
                                         struct open_block *open) {
    const struct pk_bytes code = pk_object_bytes_at(scanner->image->object, block->address);
    const size_t size = pk_min(block->size, code.size);
    uint32_t call = block->first_call;
    for (size_t at = 0; at < size;) {
        const uint64_t address = block->address + at;
        const struct pk_instruction_print print =
            pk_fingerprint(&scanner->printer, (struct pk_bytes){code.data + at, code.size - at});
        at += print.size;
        const bool is_call = call < block->first_call + block->call_count &&
                             graph->calls.items[call].address <= address;
        if (is_call)
            PK_TRY(add_call(scan, scanner, &open->row, &graph->calls.items[call++]));
        if (!print.is_nop)
            take_in(open, &print, address);
        PK_TRY(pk_vector_push(
            &scan->instructions,
            (struct pk_scan_instruction){print.size,
                                         {(uint8_t)print.operation, (uint8_t)print.detail},
                                         print.is_incidental,
                                         is_call,
                                         at >= size}));
    }
    return NULL;
}

static struct pk_error *add_block(struct pk_scan *scan, const struct pk_scanner *scanner,
                                  const struct pk_cfg *graph, const struct pk_cfg_block *block) {
    struct open_block open = {
        {.address = block->address,
         .size = block->size,
         .instructions = block->instructions,
         .is_source = block->is_landing_pad || (!block->predecessors && !block->is_padding)}};
    PK_TRY(add_instructions(scan, scanner, graph, block, &open));
    bool continues = false;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const struct pk_cfg_edge *const edge = &graph->edges.items[block->first_edge + i];
        const bool is_taken = edge->kind == PK_EDGE_TAKEN && edge->source == open.branch;
        continues |= !edge->is_dead;
        PK_TRY(pk_vector_push(&scan->edges,
                              (struct pk_match_edge){.source = edge->source,
                                                     .from = edge->from,
                                                     .to = edge->to,
                                                     .is_if_true = is_taken != open.is_negated,
                                                     .is_dead = edge->is_dead,
                                                     .is_hidden = edge->is_hidden}));
    }
    open.row.is_doomed |= !continues && !block->returns && !open.row.is_sink;
    open.row.is_sink |= !continues;
    return pk_vector_push(&scan->blocks, open.row);
}

struct pk_error *pk_scan_init(struct pk_scan *scan, const struct pk_scanner *scanner,
                              uint64_t address) {
    const uint32_t fragment = pk_image_fragment_at(scanner->image, address);
    if (fragment == PK_NONE || !pk_image_is_function(scanner->image, fragment))
        return NULL;
    PK_CLEANUP(pk_cfg_deinit) struct pk_cfg graph = {0};
    PK_TRY(pk_cfg_init(&graph, scanner->image, fragment));
    if (graph.entry == PK_NONE)
        return NULL;
    scan->entry = graph.entry;
    PK_TRY(pk_vector_reserve(&scan->blocks, graph.blocks.count));
    PK_TRY(pk_vector_reserve(&scan->edges, graph.edges.count));
    for (size_t i = 0; i < graph.blocks.count; i++)
        PK_TRY(add_block(scan, scanner, &graph, &graph.blocks.items[i]));
    return NULL;
}

void pk_scan_deinit(struct pk_scan *scan) {
    pk_vector_deinit(&scan->blocks);
    pk_vector_deinit(&scan->edges);
    pk_vector_deinit(&scan->calls);
    pk_vector_deinit(&scan->instructions);
}
