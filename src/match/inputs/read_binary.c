#include "base/pipeline.h"
#include "code/dwarf/dwarf.h"
#include "code/probes.h"
#include "match/inputs/readers.h"
#include "match/inputs/scan.h"
#include "symbol/guid.h"
#include "symbol/suffixes.h"

struct binary_reader {
    struct pk_match_program *program;
    const struct pk_image *image;
    struct pk_scanner scanner;
    PK_VECTOR(struct pk_scan) scans; /* By body, until it has been added. */
    struct pk_probes probes;
    uint32_t *described;      /* The function of each descriptor. */
    uint32_t *node_instances; /* PK_NONE for a tree in the code of another function. */
    struct pk_dwarf dwarf;
    struct pk_map scope_instances; /* By body and scope. */
};

static void reader_deinit(struct binary_reader *reader) {
    free(reader->scanner.callees);
    for (size_t i = 0; i < reader->scans.count; i++)
        pk_scan_deinit(&reader->scans.items[i]);
    pk_vector_deinit(&reader->scans);
    pk_probes_deinit(&reader->probes);
    free(reader->described);
    free(reader->node_instances);
    pk_dwarf_close(&reader->dwarf);
    pk_map_deinit(&reader->scope_instances);
}

static uint32_t body_of(const struct pk_match_program *program, const struct pk_image *image,
                        size_t fragment) {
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

uint32_t pk_program_body_at(const struct pk_match_program *program, const struct pk_image *image,
                            uint64_t address) {
    const uint32_t fragment = pk_image_fragment_at(image, address);
    return fragment == PK_NONE ? PK_NONE : body_of(program, image, fragment);
}

static struct pk_error *add_described_functions(struct binary_reader *reader) {
    PK_TRY(pk_allocate(&reader->described, reader->probes.descriptors.count));
    for (size_t i = 0; i < reader->probes.descriptors.count; i++) {
        const struct pk_probe_descriptor *const descriptor = &reader->probes.descriptors.items[i];
        PK_TRY(pk_program_function(reader->program, descriptor->guid, descriptor->name,
                                   &reader->described[i]));
        pk_program_accept_checksum(reader->program, reader->described[i], descriptor->checksum);
    }
    return NULL;
}

static struct pk_error *add_probed_function(struct binary_reader *reader, uint32_t number,
                                            uint32_t *function) {
    const struct pk_probe_node *const node = &reader->probes.nodes.items[number];
    if (node->descriptor == PK_NONE)
        return pk_program_function(reader->program, node->guid, (struct pk_str){0}, function);
    *function = reader->described[node->descriptor];
    return NULL;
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
static uint32_t place_tree(struct binary_reader *reader, const struct pk_probe_tree *tree,
                           uint32_t function) {
    struct pk_match_program *const program = reader->program;
    const uint32_t root = tree->is_placed ? root_at(reader, tree->address) : PK_NONE;
    /* The linker may have folded it into an identical function. */
    if (program->functions.items[function].root == PK_NONE && !tree->has_sentinel)
        program->functions.items[function].root = root;
    return root != PK_NONE && program->instances.items[root].function == function ? root : PK_NONE;
}

static struct pk_error *add_inline_trees(struct binary_reader *reader) {
    PK_TRY(pk_allocate_rows(&reader->node_instances, reader->probes.nodes.count));
    for (uint32_t i = 0; i < reader->probes.nodes.count; i++) {
        const struct pk_probe_node *const node = &reader->probes.nodes.items[i];
        uint32_t function, *const instance = &reader->node_instances[i];
        PK_TRY(add_probed_function(reader, i, &function));
        if (node->parent == PK_NONE)
            *instance = place_tree(reader, &reader->probes.trees.items[node->tree], function);
        else if (reader->node_instances[node->parent] != PK_NONE)
            PK_TRY(pk_program_child(reader->program, reader->node_instances[node->parent],
                                    node->call_site, function, instance));
        if (*instance != PK_NONE)
            PK_TRY(pk_program_expect_sites(reader->program, *instance,
                                           (size_t)node->probe_count + node->child_count + 1));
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

static struct pk_error *prepare_scanner(struct binary_reader *reader) {
    const struct pk_match_program *const program = reader->program;
    const struct pk_image *const image = reader->image;
    struct pk_scanner *const scanner = &reader->scanner;
    scanner->image = image;
    pk_fingerprinter_init(&scanner->printer, &image->decoder, image->object);
    PK_TRY(pk_allocate(&scanner->callees, image->fragments.count));
    for (size_t i = 0; i < image->fragments.count; i++) {
        const uint32_t root = program->bodies.items[body_of(program, image, i)].root;
        scanner->callees[i] =
            (struct pk_scan_callee){pk_function_of(program, root)->keys.leaf, root};
    }
    return pk_vector_extend(&reader->scans, program->bodies.count);
}

static struct pk_error *scan_body(void *context, size_t body, unsigned worker) {
    (void)worker;
    const struct binary_reader *const reader = context;
    return pk_scan_init(&reader->scans.items[body], &reader->scanner,
                        reader->program->bodies.items[body].address);
}

/* A walk through the instructions of a scan, which gives them their sites. */
struct marker {
    uint32_t body;
    const struct pk_scan_instruction *instruction;
    const struct pk_match_call *call;
    size_t probe;             /* In `by_address`. */
    size_t first_open_mark;   /* The marks from here on take in the next instruction. */
    struct pk_sketch stretch; /* What they have taken in. */
};

/* A site looks like the code of its first copy; or, for a line, like all of its code. */
static void close_marks(struct pk_match_program *program, struct marker *marker) {
    for (size_t i = marker->first_open_mark; i < program->marks.count; i++) {
        struct pk_match_site *const site = &program->sites.items[program->marks.items[i].site];
        if (program->has_lines || !site->has_code)
            pk_sketch_merge(&site->sketch, marker->stretch);
        site->has_code = true;
    }
    marker->first_open_mark = program->marks.count;
    marker->stretch = (struct pk_sketch){0};
}

static struct pk_error *add_mark(struct pk_match_program *program, uint32_t instance, uint32_t id,
                                 uint32_t discriminator, uint32_t *site) {
    PK_TRY(pk_program_site(program, instance, id, site));
    return pk_vector_push(&program->marks, (struct pk_match_mark){(uint32_t)program->blocks.count,
                                                                  *site, discriminator, 1});
}

static bool has_probe_by(const struct pk_probes *probes, size_t next, uint64_t address) {
    return next < probes->by_address.count && probes->by_address.items[next].key <= address;
}

/* Marks the instruction at `address`, and gives the site that it has if it is a call. */
static struct pk_error *mark_probes(struct binary_reader *reader, struct marker *marker,
                                    uint64_t address, uint32_t *call_site) {
    const struct pk_probes *const probes = &reader->probes;
    if (has_probe_by(probes, marker->probe, address))
        close_marks(reader->program, marker);
    for (; has_probe_by(probes, marker->probe, address); marker->probe++) {
        pk_probes_prefetch(probes, marker->probe);
        const struct pk_probe *const probe =
            &probes->probes.items[probes->by_address.items[marker->probe].value];
        const uint32_t instance = reader->node_instances[probe->node];
        if (instance == PK_NONE || reader->program->instances.items[instance].body != marker->body)
            continue;
        uint32_t site;
        PK_TRY(add_mark(reader->program, instance, probe->id, probe->discriminator, &site));
        if (probe->type != PK_PROBE_BLOCK)
            *call_site = site;
    }
    return NULL;
}

static struct pk_error *mark_line(struct binary_reader *reader, struct marker *marker,
                                  uint64_t address, uint32_t *call_site) {
    close_marks(reader->program, marker);
    struct pk_source_location location;
    PK_TRY(pk_dwarf_locate(&reader->dwarf, address, &location));
    if (reader->program->has_offsets ? location.scope == PK_NONE : !location.line)
        return NULL;
    uint32_t instance;
    PK_TRY(find_scope(reader, marker->body, location.scope, &instance));
    return add_mark(reader->program, instance, id_of_line(reader, location.scope, location.line), 0,
                    call_site);
}

static struct pk_error *add_call(struct pk_match_program *program, struct marker *marker,
                                 uint32_t site) {
    struct pk_match_call call = *marker->call++;
    call.block = (uint32_t)program->blocks.count;
    const bool is_known = site != PK_NONE;
    PK_TRY(pk_program_call_site(
        program,
        is_known ? program->sites.items[site].instance : program->bodies.items[marker->body].root,
        is_known ? program->sites.items[site].id : PK_UNKNOWN_SITE,
        call.callee == PK_NONE ? PK_NONE : program->instances.items[call.callee].function,
        &call.site));
    return pk_vector_push(&program->calls, call);
}

static struct pk_error *add_block(struct binary_reader *reader, struct marker *marker,
                                  struct pk_match_block block) {
    struct pk_match_program *const program = reader->program;
    const size_t first_mark = marker->first_open_mark = program->marks.count;
    if (has_probe_by(&reader->probes, marker->probe, block.address - 1))
        marker->probe = pk_probes_lower_bound(&reader->probes, block.address);
    struct pk_scan_instruction instruction = {0};
    for (uint64_t address = block.address; !instruction.is_last; address += instruction.size) {
        instruction = *marker->instruction++;
        uint32_t site = PK_NONE;
        if (!program->has_lines)
            PK_TRY(mark_probes(reader, marker, address, &site));
        else if (instruction.is_call || !instruction.is_incidental || program->has_offsets)
            PK_TRY(mark_line(reader, marker, address, &site));
        if (instruction.is_call)
            PK_TRY(add_call(program, marker, site));
        for (size_t i = 0; !instruction.is_incidental && i < PK_COUNT_OF(instruction.features); i++)
            pk_sketch_add(&marker->stretch, instruction.features[i]);
    }
    close_marks(program, marker);
    pk_program_sort_marks(program, first_mark);
    block.body = marker->body;
    return pk_vector_push(&program->blocks, block);
}

static struct pk_error *add_scan(void *context, size_t number) {
    struct binary_reader *const reader = context;
    struct pk_match_program *const program = reader->program;
    struct pk_scan *const scan = &reader->scans.items[number];
    struct pk_match_body *const body = &program->bodies.items[number];
    body->first_block = (uint32_t)program->blocks.count;
    body->block_count = (uint32_t)scan->blocks.count;
    body->entry = body->block_count ? body->first_block + scan->entry : PK_NONE;
    struct marker marker = {(uint32_t)number, scan->instructions.items, scan->calls.items};
    for (size_t i = 0; i < scan->blocks.count; i++)
        PK_TRY(add_block(reader, &marker, scan->blocks.items[i]));
    for (size_t i = 0; i < scan->edges.count; i++) {
        scan->edges.items[i].from += body->first_block;
        scan->edges.items[i].to += body->first_block;
    }
    PK_TRY(pk_vector_append(&program->edges, scan->edges.items, scan->edges.count));
    pk_scan_deinit(scan);
    return NULL;
}

/* Lines have no checksum, so each function gets a hash of its lines and their code. */
static void make_checksums(struct pk_match_program *program) {
    for (size_t i = 0; i < program->sites.count; i++) {
        const struct pk_match_site *const site = &program->sites.items[i];
        const uint64_t code = pk_sketch_hash(site->sketch);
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

/* Probes tell how large the largest tables will be, so that those need not be moved. */
static struct pk_error *make_room(const struct binary_reader *reader) {
    struct pk_match_program *const program = reader->program;
    const struct pk_probes *const probes = &reader->probes;
    const size_t sites = probes->probes.count + 2 * probes->nodes.count;
    PK_TRY(pk_vector_reserve(&program->instances,
                             probes->nodes.count + reader->image->fragments.count));
    PK_TRY(pk_vector_reserve(&program->sites, sites));
    PK_TRY(pk_vector_reserve(&program->site_slots, 3 * sites));
    return pk_vector_reserve(&program->marks, probes->probes.count);
}

struct pk_error *pk_program_read_binary(struct pk_match_program *program,
                                        const struct pk_image *image, uint64_t threads) {
    PK_CLEANUP(reader_deinit) struct binary_reader reader = {program, image};
    PK_TRY(program->has_lines
               ? pk_dwarf_open(&reader.dwarf, image->object)
               : pk_probes_read(&reader.probes, image->object, &image->symbols, NULL));

    PK_TRY(make_room(&reader));
    PK_TRY(add_described_functions(&reader));
    program->has_binary = program->has_prints = true;
    PK_TRY(add_roots(&reader));
    PK_TRY(add_inline_trees(&reader));
    PK_TRY(prepare_scanner(&reader));
    PK_TRY(pk_pipeline(threads, program->bodies.count, scan_body, add_scan, &reader));
    if (program->has_offsets)
        make_checksums(program);
    return NULL;
}
