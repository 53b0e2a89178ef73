#include "code/cfg/cfg.h"
#include "code/dwarf/dwarf.h"
#include "match/inputs/readers.h"
#include "symbol/guid.h"
#include "symbol/suffixes.h"

struct binary_reader {
    struct pk_match_program *program;
    const struct pk_image *image;
    struct pk_fingerprinter printer;
    struct pk_probes probes;
    uint32_t *node_instances; /* PK_NONE for a tree in the code of another function. */
    struct pk_dwarf dwarf;
    struct pk_map scope_instances; /* By body and scope. */
};

static void reader_deinit(struct binary_reader *reader) {
    pk_probes_deinit(&reader->probes);
    free(reader->node_instances);
    pk_dwarf_close(&reader->dwarf);
    pk_map_deinit(&reader->scope_instances);
}

uint32_t pk_program_body_at(const struct pk_match_program *program, const struct pk_image *image,
                            uint64_t address) {
    const uint32_t fragment = pk_image_fragment_at(image, address);
    if (fragment == PK_NONE)
        return PK_NONE;
    const uint64_t start =
        image->fragments.items[image->fragments.items[fragment].function].address;
    size_t low = 0, high = program->bodies.count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (program->bodies.items[middle].address <= start)
            low = middle;
        else
            high = middle;
    }
    return (uint32_t)low;
}

static struct pk_error *add_described_functions(struct binary_reader *reader) {
    for (size_t i = 0; i < reader->probes.descriptors.count; i++) {
        const struct pk_probe_descriptor *const described = &reader->probes.descriptors.items[i];
        uint32_t function;
        PK_TRY(pk_program_function(reader->program, described->guid, described->name, &function));
        pk_program_accept_checksum(reader->program, function, described->checksum);
    }
    return NULL;
}

static struct pk_error *add_probed_function(struct binary_reader *reader, uint32_t node,
                                            uint32_t *function) {
    return pk_program_function(reader->program, reader->probes.nodes.items[node].guid,
                               (struct pk_str){0}, function);
}

/* Probes that lost their inline stack form small trees of their own, in another function's code. */
static bool is_better_tree(const struct pk_probes *probes, const struct pk_probe_tree *tree,
                           const struct pk_probe_tree *other) {
    if (tree->has_sentinel != other->has_sentinel)
        return other->has_sentinel;
    return tree->has_sentinel &&
           tree->node_count + probes->nodes.items[tree->root].probe_count >
               other->node_count + probes->nodes.items[other->root].probe_count;
}

/* A line-based sample profile names a function as its debug information does. */
static struct pk_error *find_profile_name(struct binary_reader *reader, uint64_t address,
                                          struct pk_str *name) {
    uint32_t scope;
    uint64_t end;
    PK_TRY(pk_dwarf_scope_at(&reader->dwarf, address, &scope, &end));
    for (; scope != PK_NONE; scope = reader->dwarf.scopes.items[scope].parent)
        *name = reader->dwarf.scopes.items[scope].name;
    *name = pk_canonical_name(*name);
    return NULL;
}

/* A clone or a renamed local has the probes, and so the identity, of what it was made from. */
static struct pk_error *add_roots(struct binary_reader *reader) {
    PK_CLEANUP(pk_map_deinit) struct pk_map tree_by_address = {0};
    const struct pk_probe_tree *const trees = reader->probes.trees.items;
    for (size_t i = 0; i < reader->probes.trees.count; i++) {
        uint64_t *const best = pk_map_find(&tree_by_address, trees[i].address);
        if (trees[i].is_placed && !best)
            PK_TRY(pk_map_insert(&tree_by_address, trees[i].address, i));
        else if (trees[i].is_placed && is_better_tree(&reader->probes, &trees[i], &trees[*best]))
            *best = i;
    }
    for (size_t i = 0; i < reader->image->fragments.count; i++) {
        const struct pk_fragment *const fragment = &reader->image->fragments.items[i];
        if (fragment->function != i)
            continue;
        const uint64_t *const tree = pk_map_find(&tree_by_address, fragment->address);
        const struct pk_str symbol = fragment->is_stub ? fragment->name : fragment->symbol;
        struct pk_str name = symbol;
        if (reader->program->has_offsets)
            PK_TRY(find_profile_name(reader, fragment->address, &name));
        uint32_t function, root;
        PK_TRY(tree ? add_probed_function(reader, trees[*tree].root, &function)
                    : pk_program_function(reader->program, pk_name_md5(name), name, &function));
        const struct pk_match_body body = {fragment->name, symbol, fragment->file,
                                           fragment->address, .entry = PK_NONE};
        PK_TRY(pk_program_add_root(reader->program, function, &body, &root));
    }
    return NULL;
}

static uint32_t root_at(const struct binary_reader *reader, uint64_t address) {
    const uint32_t body = pk_program_body_at(reader->program, reader->image, address);
    return body == PK_NONE ? PK_NONE : reader->program->bodies.items[body].root;
}

/* The trees of a function's fragments merge. */
static struct pk_error *add_inline_trees(struct binary_reader *reader) {
    struct pk_match_program *const program = reader->program;
    PK_TRY(pk_allocate(&reader->node_instances, reader->probes.nodes.count));
    for (uint32_t i = 0; i < reader->probes.nodes.count; i++) {
        const struct pk_probe_node *const node = &reader->probes.nodes.items[i];
        const struct pk_probe_tree *const tree = &reader->probes.trees.items[node->tree];
        uint32_t function, *const instance = &reader->node_instances[i];
        PK_TRY(add_probed_function(reader, i, &function));
        *instance = PK_NONE;
        if (node->parent != PK_NONE) {
            if (reader->node_instances[node->parent] != PK_NONE)
                PK_TRY(pk_program_child(program, reader->node_instances[node->parent],
                                        node->call_site, function, instance));
            continue;
        }
        const uint32_t root = tree->is_placed ? root_at(reader, tree->address) : PK_NONE;
        if (root != PK_NONE && program->instances.items[root].function == function)
            *instance = root;
        /* The linker may have folded it into an identical function. */
        if (program->functions.items[function].root == PK_NONE && !tree->has_sentinel)
            program->functions.items[function].root = root;
    }
    return NULL;
}

static uint32_t id_of_line(const struct binary_reader *reader, uint32_t scope, uint32_t line) {
    if (!reader->program->has_offsets)
        return line;
    return pk_id_of_line(reader->program,
                         (uint16_t)(line - reader->dwarf.scopes.items[scope].first_line));
}

/* Recurses as deep as calls are inlined, which the DWARF reader limits. */
static struct pk_error *find_scope(struct binary_reader *reader, uint32_t body, uint32_t number,
                                   uint32_t *instance) {
    *instance = reader->program->bodies.items[body].root;
    if (number == PK_NONE || reader->dwarf.scopes.items[number].parent == PK_NONE)
        return NULL;
    const uint64_t key = (uint64_t)body << 32 | number;
    const uint64_t *const known = pk_map_find(&reader->scope_instances, key);
    if (known) {
        *instance = (uint32_t)*known;
        return NULL;
    }
    const struct pk_scope scope = reader->dwarf.scopes.items[number];
    uint32_t parent, function;
    PK_TRY(find_scope(reader, body, scope.parent, &parent));
    const struct pk_str name =
        reader->program->has_offsets ? pk_canonical_name(scope.name) : scope.name;
    PK_TRY(pk_program_function(reader->program, pk_name_md5(name), name, &function));
    PK_TRY(pk_program_child(reader->program, parent,
                            id_of_line(reader, scope.parent, scope.call_line), function, instance));
    return pk_map_insert(&reader->scope_instances, key, *instance);
}

/* One block, as it is being read. */
struct scan {
    struct pk_match_block block;
    uint32_t next_probe, probe_end; /* In `by_address`. */
    size_t first_open_mark;         /* The marks from here on take in the next instruction. */
    struct pk_sketch stretch;       /* What they have taken in. */
    uint64_t comparison;
    uint64_t branch; /* The address of its conditional branch. */
    bool is_negated;
};

/* A site looks like the code of its first copy; or, for a line, like all of its code. */
static void close_marks(struct pk_match_program *program, struct scan *scan) {
    for (; scan->first_open_mark < program->marks.count; scan->first_open_mark++) {
        struct pk_match_site *const site =
            &program->sites.items[program->marks.items[scan->first_open_mark].site];
        if (program->has_lines || !site->has_code)
            pk_sketch_merge(&site->sketch, scan->stretch);
        site->has_code = true;
    }
    scan->stretch = (struct pk_sketch){0};
}

static struct pk_error *add_mark(struct pk_match_program *program, uint32_t instance, uint32_t id,
                                 uint32_t discriminator, uint32_t *site) {
    PK_TRY(pk_program_site(program, instance, id, site));
    return pk_vector_push(&program->marks, (struct pk_match_mark){(uint32_t)program->blocks.count,
                                                                  *site, discriminator, 1});
}

/* Marks the instruction at `address`, and gives the site that it has if it is a call. */
static struct pk_error *mark_probes(struct binary_reader *reader, struct scan *scan,
                                    uint64_t address, uint32_t *call_site) {
    const struct pk_pair *const placed = reader->probes.by_address.items;
    if (scan->next_probe < scan->probe_end && placed[scan->next_probe].key <= address)
        close_marks(reader->program, scan);
    for (; scan->next_probe < scan->probe_end && placed[scan->next_probe].key <= address;
         scan->next_probe++) {
        const struct pk_probe *const probe =
            &reader->probes.probes.items[placed[scan->next_probe].value];
        const uint32_t instance = reader->node_instances[probe->node];
        if (instance == PK_NONE ||
            reader->program->instances.items[instance].body != scan->block.body)
            continue;
        uint32_t site;
        PK_TRY(add_mark(reader->program, instance, probe->id, probe->discriminator, &site));
        if (probe->type != PK_PROBE_BLOCK)
            *call_site = site;
    }
    return NULL;
}

static struct pk_error *mark_line(struct binary_reader *reader, struct scan *scan, uint64_t address,
                                  uint32_t *call_site) {
    close_marks(reader->program, scan);
    struct pk_source_location location;
    PK_TRY(pk_dwarf_locate(&reader->dwarf, address, &location));
    if (reader->program->has_offsets ? location.scope == PK_NONE : !location.line)
        return NULL;
    uint32_t instance;
    PK_TRY(find_scope(reader, scan->block.body, location.scope, &instance));
    return add_mark(reader->program, instance, id_of_line(reader, location.scope, location.line), 0,
                    call_site);
}

/* A shared library calls its own functions through its PLT. */
static uint32_t find_callee(const struct binary_reader *reader, uint64_t target) {
    const uint32_t fragment = pk_image_fragment_at(reader->image, target);
    struct pk_str name, suffix;
    uint64_t definition;
    if (fragment != PK_NONE && reader->image->fragments.items[fragment].is_stub &&
        pk_str_split_last(reader->image->fragments.items[fragment].name, '@', &name, &suffix) &&
        pk_image_find(reader->image, name, &definition))
        return root_at(reader, definition);
    return root_at(reader, target);
}

static struct pk_error *add_call(struct binary_reader *reader, struct scan *scan,
                                 const struct pk_cfg_call *call, uint32_t site) {
    struct pk_match_program *const program = reader->program;
    const uint32_t callee = call->target ? find_callee(reader, call->target) : PK_NONE;
    const uint32_t function =
        callee == PK_NONE ? PK_NONE : program->instances.items[callee].function;
    const bool is_known = site != PK_NONE;
    PK_TRY(pk_program_call_site(program,
                                is_known ? program->sites.items[site].instance
                                         : program->bodies.items[scan->block.body].root,
                                is_known ? program->sites.items[site].id : PK_UNKNOWN_SITE,
                                function, &site));
    if (function != PK_NONE) {
        const uint64_t leaf = program->functions.items[function].keys.leaf;
        scan->block.hash = pk_hash_pair(scan->block.hash, leaf);
        pk_sketch_add(&scan->block.sketch, leaf);
        pk_sketch_add(&scan->block.sketch, leaf >> 8);
    }
    scan->block.is_sink |= call->is_tail;
    scan->block.is_doomed |=
        call->target && !call->is_conditional && !pk_image_may_return(reader->image, call->target);
    return pk_vector_push(&program->calls,
                          (struct pk_match_call){call->address, call->target,
                                                 (uint32_t)program->blocks.count, site, callee,
                                                 call->is_conditional});
}

static void take_in(struct scan *scan, const struct pk_instruction_print *print, uint64_t address) {
    scan->block.hash = pk_hash_pair(scan->block.hash, print->detail + print->is_negated);
    pk_sketch_add_instruction(&scan->block.sketch, print);
    pk_sketch_add_instruction(&scan->stretch, print);
    if (print->is_comparison)
        scan->comparison = print->detail;
    if (print->is_conditional) {
        scan->block.condition = pk_hash_pair(scan->comparison, print->detail);
        scan->branch = address;
        scan->is_negated = print->is_negated;
    }
}

static struct pk_error *scan_code(struct binary_reader *reader, const struct pk_cfg *graph,
                                  const struct pk_cfg_block *block, struct scan *scan) {
    const struct pk_bytes code = pk_object_bytes_at(reader->image->object, block->address);
    uint32_t call = block->first_call;
    for (size_t at = 0; at < block->size && at < code.size;) {
        const uint64_t address = block->address + at;
        const struct pk_instruction_print print =
            pk_fingerprint(&reader->printer, (struct pk_bytes){code.data + at, code.size - at});
        at += print.size;
        const bool is_call = call < block->first_call + block->call_count &&
                             graph->calls.items[call].address <= address;
        uint32_t site = PK_NONE;
        if (!reader->program->has_lines)
            PK_TRY(mark_probes(reader, scan, address, &site));
        else if (is_call || !print.is_incidental || reader->program->has_offsets)
            PK_TRY(mark_line(reader, scan, address, &site));
        if (is_call)
            PK_TRY(add_call(reader, scan, &graph->calls.items[call++], site));
        if (!print.is_nop)
            take_in(scan, &print, address);
    }
    close_marks(reader->program, scan);
    return NULL;
}

static struct pk_error *add_block(struct binary_reader *reader, uint32_t body,
                                  const struct pk_cfg *graph, const struct pk_cfg_block *block) {
    struct pk_match_program *const program = reader->program;
    const size_t first_mark = program->marks.count;
    struct scan scan = {.block = {.address = block->address,
                                  .size = block->size,
                                  .instructions = block->instructions,
                                  .body = body,
                                  .is_source = block->is_landing_pad ||
                                               (!block->predecessors && !block->is_padding)},
                        .next_probe = block->first_probe,
                        .probe_end = block->first_probe + block->probe_count,
                        .first_open_mark = first_mark};
    PK_TRY(scan_code(reader, graph, block, &scan));
    pk_program_sort_marks(program, first_mark);
    const uint32_t first = program->bodies.items[body].first_block;
    bool continues = false;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const struct pk_cfg_edge *const edge = &graph->edges.items[block->first_edge + i];
        const bool is_taken = edge->kind == PK_EDGE_TAKEN && edge->source == scan.branch;
        continues |= !edge->is_dead;
        PK_TRY(pk_vector_push(&program->edges,
                              (struct pk_match_edge){.source = edge->source,
                                                     .from = first + edge->from,
                                                     .to = first + edge->to,
                                                     .is_if_true = is_taken != scan.is_negated,
                                                     .is_dead = edge->is_dead,
                                                     .is_hidden = edge->is_hidden}));
    }
    scan.block.is_doomed |= !continues && !block->returns && !scan.block.is_sink;
    scan.block.is_sink |= !continues;
    return pk_vector_push(&program->blocks, scan.block);
}

static struct pk_error *add_code(struct binary_reader *reader, uint32_t number) {
    struct pk_match_body *const body = &reader->program->bodies.items[number];
    const uint32_t fragment = pk_image_fragment_at(reader->image, body->address);
    body->first_block = (uint32_t)reader->program->blocks.count;
    if (fragment == PK_NONE || !pk_image_is_function(reader->image, fragment))
        return NULL;
    PK_CLEANUP(pk_cfg_deinit) struct pk_cfg graph = {0};
    PK_TRY(pk_cfg_init(&graph, reader->image, fragment));
    if (graph.entry == PK_NONE)
        return NULL;
    pk_cfg_attach_probes(&graph, &reader->probes);
    body->block_count = (uint32_t)graph.blocks.count;
    body->entry = body->first_block + graph.entry;
    for (size_t i = 0; i < graph.blocks.count; i++)
        PK_TRY(add_block(reader, number, &graph, &graph.blocks.items[i]));
    return NULL;
}

/* Lines have no checksum, so each function gets a hash of its lines and their code. */
static void make_checksums(struct pk_match_program *program) {
    for (size_t i = 0; i < program->sites.count; i++) {
        const struct pk_match_site *const site = &program->sites.items[i];
        const uint64_t code = pk_hash_pair(site->sketch.bits[0], site->sketch.bits[1]);
        if (site->id != PK_UNKNOWN_SITE)
            program->functions.items[program->instances.items[site->instance].function].checksum +=
                pk_hash_pair(code, site->id);
    }
    /* Many small functions have the same, so it claims no edges, and alone pairs nothing. */
    for (size_t i = 0; i < program->functions.count; i++) {
        uint64_t *const checksum = &program->functions.items[i].checksum;
        *checksum = *checksum ? pk_make_checksum(*checksum, 0) : 0;
    }
}

struct pk_error *pk_program_read_binary(struct pk_match_program *program,
                                        const struct pk_image *image) {
    PK_CLEANUP(reader_deinit) struct binary_reader reader = {program, image};
    pk_fingerprinter_init(&reader.printer, image->object);
    PK_TRY(program->has_lines
               ? pk_dwarf_open(&reader.dwarf, image->object)
               : pk_probes_read(&reader.probes, image->object, &image->symbols, NULL));

    PK_TRY(pk_index_reserve(&program->site_index, reader.probes.probes.count));
    PK_TRY(add_described_functions(&reader));
    program->has_binary = program->has_prints = true;
    PK_TRY(add_roots(&reader));
    PK_TRY(add_inline_trees(&reader));
    for (uint32_t i = 0; i < program->bodies.count; i++)
        PK_TRY(add_code(&reader, i));
    if (program->has_offsets)
        make_checksums(program);
    return NULL;
}
