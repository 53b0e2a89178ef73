#include <math.h>

#include "base/number.h"
#include "code/probes.h"
#include "match/inputs/readers.h"
#include "symbol/guid.h"

/* An entry stands for each of its IDs in each of its nodes, which multiplies the file's size. */
enum { MOST_SHARED_PROBES = 1024 };

struct blocks_reader {
    struct pk_match_program *program;
    const struct pk_yaml_profile *profile;
    const char *path;

    struct pk_map roots; /* By the ID of a function. */

    /* Of the function that is being read. */
    const struct pk_yaml_function *function;
    uint32_t body;
    PK_VECTOR(uint32_t) instances; /* By node. */
    struct pk_map blocks;          /* By ID. */
};

static void reader_deinit(struct blocks_reader *reader) {
    pk_map_deinit(&reader->roots);
    pk_vector_deinit(&reader->instances);
    pk_map_deinit(&reader->blocks);
}

/* BOLT adds /N to a local's name, and (*N) to one that has aliases. */
static struct pk_str symbol_of(struct pk_str name) {
    struct pk_str rest;
    pk_str_split(name, '(', &name, &rest);
    pk_str_split(name, '/', &name, &rest);
    return name;
}

static struct pk_yaml_node root_node(const struct pk_yaml_function *function,
                                     struct pk_str symbol) {
    if (function->nodes.count)
        return function->nodes.items[0];
    return (struct pk_yaml_node){function->guid ? function->guid : pk_name_md5(symbol),
                                 function->checksum};
}

static struct pk_error *add_root(struct blocks_reader *reader, size_t number) {
    const struct pk_yaml_function *const yaml = &reader->profile->functions.items[number];
    const struct pk_str name = reader->profile->names.strings.items[number],
                        symbol = symbol_of(name);
    const struct pk_yaml_node node = root_node(yaml, symbol);
    uint32_t function, root;
    PK_TRY(pk_program_function(reader->program, node.guid, symbol, &function));
    const struct pk_match_body body = {name, symbol, .entry = PK_NONE};
    PK_TRY(pk_program_add_root(reader->program, function, &body, &root));
    reader->program->instances.items[root].entries = (double)yaml->executions;
    return pk_map_find(&reader->roots, yaml->id) ? NULL
                                                 : pk_map_insert(&reader->roots, yaml->id, root);
}

/* Sets `fits` unless a function is not the one that the binary, or an earlier node, described. */
static struct pk_error *add_inline_tree(struct blocks_reader *reader, bool *fits) {
    struct pk_match_program *const program = reader->program;
    const struct pk_yaml_function *const yaml = reader->function;
    const struct pk_match_body *const body = &program->bodies.items[reader->body];
    reader->instances.count = 0;
    PK_TRY(pk_vector_push(&reader->instances, body->root));
    *fits = pk_program_accept_checksum(program, program->instances.items[body->root].function,
                                       root_node(yaml, body->symbol).checksum);
    PK_AUTO_FREE uint32_t *depths = NULL;
    PK_TRY(pk_allocate(&depths, yaml->nodes.count));
    for (size_t i = 1; i < yaml->nodes.count; i++) {
        const struct pk_yaml_node *const node = &yaml->nodes.items[i];
        depths[i] = depths[node->parent] + 1;
        if (depths[i] >= PK_DEEPEST_INLINING)
            return pk_error_new(PK_ERROR_LIMIT, pk_at_line(reader->path, yaml->line),
                                "check that the file is intact",
                                "calls are inlined more than %d deep", PK_DEEPEST_INLINING);
        uint32_t function, child;
        PK_TRY(pk_program_function(program, node->guid, (struct pk_str){0}, &function));
        *fits &= pk_program_accept_checksum(program, function, node->checksum);
        PK_TRY(pk_program_child(program, reader->instances.items[node->parent], node->call_site,
                                function, &child));
        PK_TRY(pk_vector_push(&reader->instances, child));
    }
    return NULL;
}

/* A block that never ran is not listed, but an edge may lead to it. */
static struct pk_error *find_block(struct blocks_reader *reader, uint32_t id, uint32_t *block) {
    const uint64_t *const known = pk_map_find(&reader->blocks, id);
    *block = (uint32_t)(known ? *known : reader->program->blocks.count);
    if (known)
        return NULL;
    reader->program->bodies.items[reader->body].block_count++;
    PK_TRY(pk_map_insert(&reader->blocks, id, *block));
    return pk_vector_push(&reader->program->blocks, (struct pk_match_block){.body = reader->body});
}

static struct pk_error *add_mark(struct blocks_reader *reader, uint32_t block, uint32_t node,
                                 uint32_t id, bool is_call) {
    struct pk_match_program *const program = reader->program;
    uint32_t site;
    if (node >= reader->instances.count)
        return NULL;
    PK_TRY(pk_program_site(program, reader->instances.items[node], id, &site));
    if (is_call)
        program->sites.items[site].kind = PK_SITE_CALL;
    return pk_vector_push(&program->marks, (struct pk_match_mark){block, site, 0, 1});
}

static struct pk_error *add_marks(struct blocks_reader *reader, uint32_t block,
                                  struct pk_yaml_range nodes, struct pk_yaml_range ids,
                                  bool are_calls) {
    if (pk_min(nodes.count, ids.count) > MOST_SHARED_PROBES)
        return pk_error_new(PK_ERROR_LIMIT, pk_at_line(reader->path, reader->function->line),
                            "check that the file is intact",
                            "a block has over %d probes in each of over %d inlined calls",
                            MOST_SHARED_PROBES, MOST_SHARED_PROBES);
    const uint32_t *const numbers = reader->function->numbers.items;
    for (uint32_t i = 0; i < nodes.count; i++)
        for (uint32_t j = 0; j < ids.count; j++)
            PK_TRY(add_mark(reader, block, numbers[nodes.first + i], numbers[ids.first + j],
                            are_calls));
    return NULL;
}

static struct pk_error *add_probes(struct blocks_reader *reader, const struct pk_yaml_block *listed,
                                   uint32_t block) {
    const struct pk_yaml_function *const yaml = reader->function;
    for (uint32_t i = 0; i < listed->probes.count; i++) {
        const struct pk_yaml_probes *const probes = &yaml->probes.items[listed->probes.first + i];
        PK_TRY(add_marks(reader, block, probes->nodes, probes->block_ids, false));
        PK_TRY(add_marks(reader, block, probes->nodes, probes->call_ids, true));
        PK_TRY(add_marks(reader, block, probes->nodes, probes->indirect_call_ids, true));
    }
    /* The oldest schema does not say where a probe was inlined, so inlined ones are skipped. */
    for (uint32_t i = 0; i < listed->flat_probes.count; i++) {
        const struct pk_yaml_flat_probe *const probe =
            &yaml->flat_probes.items[listed->flat_probes.first + i];
        if (probe->guid == yaml->guid)
            PK_TRY(add_mark(reader, block, 0, probe->id, probe->type != 0));
    }
    return NULL;
}

/* An indirect call is listed once for each of its targets. */
static struct pk_error *add_call(struct blocks_reader *reader, uint32_t block,
                                 const struct pk_yaml_call *listed, bool is_repeat, double weight) {
    struct pk_match_program *const program = reader->program;
    const uint64_t *const root =
        listed->callee ? pk_map_find(&reader->roots, listed->callee) : NULL;
    const uint32_t callee = root ? (uint32_t)*root : PK_NONE;
    const uint32_t direct = listed->is_indirect ? PK_NONE : callee;
    if (!is_repeat) {
        const bool has_probe = listed->probe && listed->probe_node < reader->instances.count;
        uint32_t site;
        PK_TRY(pk_program_call_site(
            program, reader->instances.items[has_probe ? listed->probe_node : 0],
            has_probe ? listed->probe : PK_UNKNOWN_SITE,
            direct == PK_NONE ? PK_NONE : program->instances.items[direct].function, &site));
        if (has_probe)
            PK_TRY(add_mark(reader, block, listed->probe_node, listed->probe, true));
        PK_TRY(
            pk_vector_push(&program->calls,
                           (struct pk_match_call){.block = block, .site = site, .callee = direct}));
    }
    const uint32_t call = (uint32_t)program->calls.count - 1;
    if (!listed->count)
        return NULL;
    return pk_vector_push(&program->targets,
                          (struct pk_match_target){weight * (double)listed->count,
                                                   weight * (double)listed->mispredicted,
                                                   program->calls.items[call].site, call, callee});
}

/* Its counts are multiplied by `weight`. */
static struct pk_error *add_block(struct blocks_reader *reader, const struct pk_yaml_block *listed,
                                  double weight) {
    struct pk_match_program *const program = reader->program;
    const struct pk_yaml_function *const yaml = reader->function;
    uint32_t block;
    PK_TRY(find_block(reader, listed->id, &block));
    const size_t first_mark = program->marks.count;
    PK_TRY(add_probes(reader, listed, block));
    for (uint32_t i = 0; i < listed->calls.count; i++) {
        const struct pk_yaml_call *const call = &yaml->calls.items[listed->calls.first + i];
        PK_TRY(add_call(reader, block, call, i && call[-1].offset == call->offset, weight));
    }
    pk_program_sort_marks(program, first_mark);
    double departures = 0;
    for (uint32_t i = 0; i < listed->successors.count; i++) {
        const struct pk_yaml_successor *const next =
            &yaml->successors.items[listed->successors.first + i];
        struct pk_match_edge edge = {weight * (double)next->count,
                                     weight * (double)next->mispredicted, .from = block};
        PK_TRY(find_block(reader, next->block, &edge.to));
        PK_TRY(pk_vector_push(&program->edges, edge));
        departures += (double)next->count;
    }
    const double samples = pk_count_from_samples(listed->samples, listed->instructions);
    const double count = fmax(fmax(departures, (double)listed->executions), samples);
    program->recorded += count;
    program->functions.items[program->instances.items[reader->instances.items[0]].function]
        .misfit += (1 - weight) * count;
    struct pk_match_block *const row = &program->blocks.items[block];
    row->count = weight * count;
    row->instructions = listed->instructions;
    row->is_sink = !listed->successors.count;
    return NULL;
}

static struct pk_error *add_code(struct blocks_reader *reader) {
    struct pk_match_program *const program = reader->program;
    const struct pk_yaml_function *const yaml = reader->function;
    struct pk_match_body *const body = &program->bodies.items[reader->body];
    const size_t first_edge = program->edges.count;
    bool fits;
    PK_TRY(add_inline_tree(reader, &fits));
    pk_map_deinit(&reader->blocks);
    body->first_block = (uint32_t)program->blocks.count;
    if (yaml->blocks.count && !yaml->blocks.items[0].id)
        body->entry = body->first_block;
    for (size_t i = 0; i < yaml->blocks.count; i++)
        PK_TRY(add_block(reader, &yaml->blocks.items[i], fits));
    program->instances.items[body->root].entries *= fits;
    PK_AUTO_FREE double *arrivals = NULL;
    PK_TRY(pk_allocate(&arrivals, body->block_count));
    for (size_t i = first_edge; i < program->edges.count; i++)
        arrivals[program->edges.items[i].to - body->first_block] += program->edges.items[i].count;
    for (uint32_t i = 0; i < body->block_count; i++) {
        double *const count = &program->blocks.items[body->first_block + i].count;
        *count = fmax(*count, arrivals[i]);
    }
    return NULL;
}

struct pk_error *pk_program_read_yaml(struct pk_match_program *program,
                                      const struct pk_yaml_profile *profile, const char *path) {
    const size_t first_body = program->bodies.count;
    PK_CLEANUP(reader_deinit) struct blocks_reader reader = {program, profile, path};
    program->has_edge_counts = !(profile->header.flags & PK_YAML_PLAIN_SAMPLES);
    program->omits_cold_code = true;
    program->has_prints = false;
    for (size_t i = 0; i < profile->functions.count; i++)
        PK_TRY(add_root(&reader, i));
    for (size_t i = 0; i < profile->functions.count; i++) {
        reader.function = &profile->functions.items[i];
        reader.body = (uint32_t)(first_body + i);
        PK_TRY(add_code(&reader));
    }
    return NULL;
}
