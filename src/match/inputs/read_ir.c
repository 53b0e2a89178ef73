/*
 * A function of the IR becomes a root with a body. Each block and each call is a site, numbered in
 * order as probes are, and a hash of the code is the checksum: the compiler's own hash covers only
 * the shape of the graph.
 *
 * The compiler splits an edge to put a counter on it, and which edges get one changes with any
 * edit. So a block that only leads on is taken as a part of its edge. Parallel edges, such as the
 * cases of a switch that share their code, each get a block, which keeps them apart.
 */
#include "base/number.h"
#include "match/inputs/readers.h"
#include "symbol/guid.h"

/* What a block of the dump has become. */
struct block_place {
    uint32_t block, edge;
    uint32_t source, arrivals; /* The last block that led here, and by how many edges. */
};

/* An empty block between two others. */
struct detour {
    uint64_t label;
    uint32_t to;
};

struct ir_reader {
    struct pk_match_program *program;
    struct pk_instrumentation *instrumentation;
    struct pk_map exported;    /* The root of each symbol, by the hash of its name. */
    PK_VECTOR(uint32_t) roots; /* By function, one dump after the other. */

    /* Of the function that is being read. */
    const struct pk_ir_dump *dump;
    const uint32_t *dump_roots;
    const struct pk_ir_function *function;
    uint32_t body, root, site_count;
    PK_VECTOR(struct block_place) places;
    PK_VECTOR(struct detour) detours;
};

static void reader_deinit(struct ir_reader *reader) {
    pk_map_deinit(&reader->exported);
    pk_vector_deinit(&reader->roots);
    pk_vector_deinit(&reader->places);
    pk_vector_deinit(&reader->detours);
}

static struct pk_error *add_function(struct ir_reader *reader, const struct pk_ir_dump *dump,
                                     const struct pk_ir_function *function, uint32_t *root) {
    struct pk_match_program *const program = reader->program;
    struct pk_instrumentation *const instrumentation = reader->instrumentation;
    const struct pk_ir_symbol *const symbol = &dump->symbols.items[function->symbol];
    struct pk_match_record record = function->record;
    record.md5 = pk_name_md5(record.name);
    record.found = PK_NONE;
    uint32_t number;
    PK_TRY(pk_program_function(program, pk_record_guid(record.md5, record.hash), (struct pk_str){0},
                               &number));
    struct pk_match_function *const row = &program->functions.items[number];
    *root = row->root;
    if (*root != PK_NONE)
        return NULL;
    PK_TRY(pk_arena_copy(&program->names, record.name, &record.name));
    row->name = record.name;
    row->keys = symbol->keys;
    /* A static function's name starts with its file. Without the folder, that survives a move. */
    struct pk_match_body body = {record.name, .entry = PK_NONE};
    struct pk_str folder;
    const struct pk_str path = {record.name.data,
                                record.name.size - pk_min(record.name.size, symbol->name.size + 1)};
    if (!pk_str_split_last(path, '/', &folder, &body.file))
        body.file = path;
    if (!pk_map_find(&instrumentation->body_by_name, record.md5))
        PK_TRY(pk_map_insert(&instrumentation->body_by_name, record.md5, program->bodies.count));
    PK_TRY(pk_vector_push(&instrumentation->records, record));
    return pk_program_add_root(program, number, &body, root);
}

/* The function that a symbol of the dump stands for there, if any. */
static uint32_t local_function(const struct pk_ir_dump *dump, const struct pk_ir_symbol *symbol) {
    return symbol->alias_of == PK_NONE ? symbol->function
                                       : dump->symbols.items[symbol->alias_of].function;
}

static struct pk_error *add_functions(struct ir_reader *reader, const struct pk_ir_dump *dump) {
    const size_t first = reader->roots.count;
    PK_TRY(pk_vector_extend(&reader->roots, dump->functions.count));
    uint32_t *const roots = reader->roots.items + first;
    for (size_t i = 0; i < dump->functions.count; i++)
        PK_TRY(add_function(reader, dump, &dump->functions.items[i], &roots[i]));
    for (size_t i = 0; i < dump->symbols.count; i++) {
        const struct pk_ir_symbol *const symbol = &dump->symbols.items[i];
        const uint32_t function = local_function(dump, symbol);
        if (function != PK_NONE && !symbol->is_local &&
            !pk_map_find(&reader->exported, pk_hash_name(symbol->name)))
            PK_TRY(pk_map_insert(&reader->exported, pk_hash_name(symbol->name), roots[function]));
    }
    return NULL;
}

/* A callee outside the dumps has a function, for its name, but no root. */
static struct pk_error *find_callee(struct ir_reader *reader, const struct pk_ir_symbol *symbol,
                                    uint32_t *function, uint32_t *root) {
    struct pk_match_program *const program = reader->program;
    const uint32_t local = local_function(reader->dump, symbol);
    const uint64_t key = pk_hash_name(symbol->name);
    const uint64_t *const exported = symbol->is_local ? NULL : pk_map_find(&reader->exported, key);
    *root = exported ? (uint32_t)*exported : PK_NONE;
    if (local != PK_NONE)
        *root = reader->dump_roots[local];
    if (*root != PK_NONE) {
        *function = program->instances.items[*root].function;
        return NULL;
    }
    PK_TRY(pk_program_function(program, key, (struct pk_str){0}, function));
    program->functions.items[*function].keys = symbol->keys;
    return NULL;
}

/* In the block that is added next. */
static struct pk_error *add_site(struct ir_reader *reader, struct pk_sketch sketch,
                                 uint32_t *site) {
    struct pk_match_program *const program = reader->program;
    PK_TRY(pk_program_site(program, reader->root, ++reader->site_count, site));
    program->sites.items[*site].sketch = sketch;
    program->sites.items[*site].has_code = true;
    return pk_vector_push(&program->marks,
                          (struct pk_match_mark){(uint32_t)program->blocks.count, *site, 0, 1});
}

static struct pk_error *add_call(struct ir_reader *reader, const struct pk_ir_call *call) {
    struct pk_match_program *const program = reader->program;
    struct pk_match_call row = {.target = call->symbol != PK_NONE,
                                .block = (uint32_t)program->blocks.count,
                                .callee = PK_NONE};
    uint32_t function = PK_NONE;
    if (call->symbol != PK_NONE)
        PK_TRY(find_callee(reader, &reader->dump->symbols.items[call->symbol], &function,
                           &row.callee));
    PK_TRY(add_site(reader, call->sketch, &row.site));
    PK_TRY(pk_program_call_site(program, reader->root, reader->site_count, function, &row.site));
    return pk_vector_push(&program->calls, row);
}

static struct pk_error *add_block(struct ir_reader *reader, const struct pk_ir_block *block) {
    uint32_t site;
    PK_TRY(add_site(reader, block->sketch, &site));
    for (uint32_t i = 0; i < block->call_count; i++)
        PK_TRY(add_call(reader, &reader->dump->calls.items[block->first_call + i]));
    return pk_vector_push(&reader->program->blocks,
                          (struct pk_match_block){.hash = block->hash,
                                                  .condition = block->condition,
                                                  .sketch = block->sketch,
                                                  .body = reader->body,
                                                  .is_sink = !block->edge_count,
                                                  .is_doomed = block->is_doomed});
}

static struct block_place *place_of(const struct ir_reader *reader, uint32_t block) {
    return &reader->places.items[block - reader->function->first_block];
}

static bool only_leads_on(const struct pk_ir_block *block) {
    return !block->has_work && block->predecessors == 1 && block->edge_count == 1;
}

/* Where an edge of the dump ends. The blocks that it passes become the program's `edge`. */
static uint32_t follow(const struct ir_reader *reader, uint32_t number, uint32_t edge) {
    const struct pk_ir_dump *const dump = reader->dump;
    uint32_t to = dump->edges.items[number].to;
    while (only_leads_on(&dump->blocks.items[to])) {
        place_of(reader, to)->edge = edge;
        to = dump->edges.items[dump->blocks.items[to].first_edge].to;
    }
    return to;
}

static struct pk_error *add_edge(struct ir_reader *reader, uint32_t from, uint32_t index) {
    struct pk_match_program *const program = reader->program;
    const struct pk_ir_block *const block = &reader->dump->blocks.items[from];
    const uint64_t label = reader->dump->edges.items[block->first_edge + index].label;
    const uint32_t to = follow(reader, block->first_edge + index, (uint32_t)program->edges.count);
    struct pk_match_edge edge = {.from = place_of(reader, from)->block,
                                 .to = place_of(reader, to)->block,
                                 .is_if_true = !index != block->is_negated};
    if (block->first_odds > 0)
        edge.odds = index ? 1 - block->first_odds : block->first_odds;
    if (place_of(reader, to)->arrivals > 1) {
        const uint32_t detour = (uint32_t)(program->blocks.count + reader->detours.count);
        PK_TRY(pk_vector_push(&reader->detours, (struct detour){label, edge.to}));
        edge.to = detour;
    } else if (label) {
        pk_sketch_add(&program->blocks.items[edge.to].sketch, label);
    }
    return pk_vector_push(&program->edges, edge);
}

static struct pk_error *add_edges(struct ir_reader *reader, uint32_t from) {
    const struct pk_ir_block *const block = &reader->dump->blocks.items[from];
    for (uint32_t i = 0; i < block->edge_count; i++) {
        struct block_place *const to =
            place_of(reader, follow(reader, block->first_edge + i, PK_NONE));
        to->arrivals = to->source == from ? to->arrivals + 1 : 1;
        to->source = from;
    }
    for (uint32_t i = 0; i < block->edge_count; i++)
        PK_TRY(add_edge(reader, from, i));
    return NULL;
}

/* They get no sites: their order says nothing, so only their neighbours and labels pair them. */
static struct pk_error *add_detours(struct ir_reader *reader) {
    struct pk_match_program *const program = reader->program;
    for (size_t i = 0; i < reader->detours.count; i++) {
        const struct detour detour = reader->detours.items[i];
        struct pk_match_block block = {.hash = detour.label, .body = reader->body};
        pk_sketch_add(&block.sketch, detour.label);
        PK_TRY(pk_vector_push(
            &program->edges,
            (struct pk_match_edge){.from = (uint32_t)program->blocks.count, .to = detour.to}));
        PK_TRY(pk_vector_push(&program->blocks, block));
    }
    return NULL;
}

static struct pk_error *add_points(struct ir_reader *reader) {
    struct pk_instrumentation *const instrumentation = reader->instrumentation;
    struct pk_match_record *const record = &instrumentation->records.items[reader->body];
    const struct pk_match_point *const points = reader->dump->points.items + record->first_point;
    record->first_point = (uint32_t)instrumentation->points.count;
    for (uint32_t i = 0; i < record->point_count; i++) {
        struct pk_match_point point = points[i];
        point.edge = place_of(reader, point.block)->edge;
        point.block = place_of(reader, point.block)->block;
        if (point.kind == PK_POINT_COUNTER && point.block != PK_NONE)
            reader->program->blocks.items[point.block].counters++;
        else if (point.kind == PK_POINT_COUNTER && point.edge != PK_NONE)
            reader->program->edges.items[point.edge].counters++;
        PK_TRY(pk_vector_push(&instrumentation->points, point));
    }
    return NULL;
}

/* A block is doomed if all its successors are. Most edges lead forward, so one pass finds most. */
static void spread_doom(struct pk_match_program *program, size_t first_edge) {
    const struct pk_match_edge *const edges = program->edges.items;
    struct pk_match_block *const blocks = program->blocks.items;
    for (size_t i = program->edges.count; i > first_edge;) {
        const uint32_t from = edges[i - 1].from;
        bool is_doomed = true;
        for (; i > first_edge && edges[i - 1].from == from; i--)
            is_doomed &= blocks[edges[i - 1].to].is_doomed;
        blocks[from].is_doomed |= is_doomed;
    }
}

static void finish_body(struct ir_reader *reader, size_t first_edge) {
    struct pk_match_program *const program = reader->program;
    struct pk_match_body *const body = &program->bodies.items[reader->body];
    body->block_count = (uint32_t)program->blocks.count - body->first_block;
    uint64_t hash = 0;
    bool has_exit = false;
    for (size_t i = body->first_block; i < program->blocks.count; i++) {
        hash = pk_hash_pair(hash, program->blocks.items[i].hash);
        has_exit |= program->blocks.items[i].is_sink;
    }
    /* What enters an endless loop must leave somewhere, or the flow could not balance. */
    program->blocks.items[program->blocks.count - 1].is_sink |= !has_exit;
    for (size_t i = first_edge; i < program->edges.count; i++)
        hash = pk_hash_pair(hash, program->edges.items[i].to - body->first_block);
    program->functions.items[program->instances.items[reader->root].function].checksum =
        pk_make_checksum(hash, program->edges.count - first_edge);
    spread_doom(program, first_edge);
}

static struct pk_error *add_code(struct ir_reader *reader) {
    struct pk_match_program *const program = reader->program;
    const struct pk_ir_block *const blocks = reader->dump->blocks.items;
    const uint32_t first = reader->function->first_block;
    const uint32_t end = first + reader->function->block_count;
    const size_t first_edge = program->edges.count;
    struct pk_match_body *const body = &program->bodies.items[reader->body];
    body->entry = body->first_block = (uint32_t)program->blocks.count;
    reader->site_count = 0;
    reader->places.count = reader->detours.count = 0;
    for (uint32_t i = first; i < end; i++) {
        const uint32_t block =
            only_leads_on(&blocks[i]) ? PK_NONE : (uint32_t)program->blocks.count;
        PK_TRY(pk_vector_push(&reader->places, (struct block_place){block, PK_NONE, PK_NONE}));
        if (block != PK_NONE)
            PK_TRY(add_block(reader, &blocks[i]));
    }
    for (uint32_t i = first; i < end; i++)
        if (!only_leads_on(&blocks[i]))
            PK_TRY(add_edges(reader, i));
    PK_TRY(add_detours(reader));
    finish_body(reader, first_edge);
    return add_points(reader);
}

/* The first dump that has a function gives its code. */
static struct pk_error *add_bodies(struct ir_reader *reader) {
    for (size_t i = 0; i < reader->dump->functions.count; i++) {
        reader->function = &reader->dump->functions.items[i];
        reader->root = reader->dump_roots[i];
        reader->body = reader->program->instances.items[reader->root].body;
        if (reader->program->bodies.items[reader->body].entry == PK_NONE)
            PK_TRY(add_code(reader));
    }
    return NULL;
}

struct pk_error *pk_program_read_ir(struct pk_match_program *program,
                                    struct pk_instrumentation *instrumentation,
                                    struct pk_ir_folder *folder) {
    PK_CLEANUP(reader_deinit) struct ir_reader reader = {program, instrumentation};
    program->is_ir = program->has_binary = program->has_prints = program->has_edge_counts = true;
    instrumentation->version_word = folder->version_word;
    for (size_t i = 0; i < folder->dumps.count; i++)
        PK_TRY(add_functions(&reader, &folder->dumps.items[i]));
    reader.dump_roots = reader.roots.items;
    for (size_t i = 0; i < folder->dumps.count; i++) {
        reader.dump = &folder->dumps.items[i];
        PK_TRY(add_bodies(&reader));
        reader.dump_roots += reader.dump->functions.count;
        pk_ir_dump_deinit(&folder->dumps.items[i]);
    }
    PK_TRY(pk_group_by(&instrumentation->block_points, program->blocks.count,
                       &instrumentation->points, block));
    return pk_program_index(program, 1);
}
