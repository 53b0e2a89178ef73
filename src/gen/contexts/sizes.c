#include "gen/contexts/sizes.h"

#include "code/dwarf/discriminator.h"
#include "symbol/guid.h"

static struct pk_size *size_of(const struct pk_sizes *sizes, uint32_t node) {
    return &sizes->items.items[(uint32_t)(node + 1)];
}

static struct pk_error *add_caller(struct pk_sizes *sizes, struct pk_frame frame, uint32_t *node) {
    PK_TRY(pk_trie_child(&sizes->callers, *node, frame, node));
    return *node + 1 < sizes->items.count
               ? NULL
               : pk_vector_push(&sizes->items, (struct pk_size){.any_caller = PK_NONE});
}

static void add_bytes(struct pk_sizes *sizes, uint32_t node, uint64_t bytes) {
    size_of(sizes, node)->bytes += bytes;
    size_of(sizes, node)->is_known = true;
}

static struct pk_error *measure_range(struct pk_builder *builder, struct pk_function_range range,
                                      struct pk_map *bytes_by_instance) {
    for (uint64_t address = range.start, end; address < range.end; address = end) {
        uint32_t scope, instance;
        PK_TRY(pk_dwarf_scope_at(&builder->program->dwarf, address, &scope, &end));
        if (scope == PK_NONE)
            break;
        PK_TRY(pk_source_instance(&builder->source, scope, &instance));
        if (instance != PK_NONE)
            PK_TRY(pk_map_add(bytes_by_instance, instance, pk_min(end, range.end) - address));
    }
    return NULL;
}

static struct pk_error *measure_code(struct pk_sizes *sizes, struct pk_builder *builder) {
    const struct pk_functions *const functions = &builder->program->functions;
    PK_CLEANUP(pk_map_deinit) struct pk_map bytes = {0};
    for (size_t i = 0; i < functions->ranges.count; i++)
        if (pk_map_find(&builder->sampled, functions->ranges.items[i].function))
            PK_TRY(measure_range(builder, functions->ranges.items[i], &bytes));
    const struct pk_trie_node *const instances = builder->source.instances.nodes.items;
    for (size_t i = 0; i < bytes.pairs.count; i++) {
        uint32_t node = PK_NONE;
        uint64_t site = 0;
        for (uint32_t at = (uint32_t)bytes.pairs.items[i].key; at != PK_NONE;
             at = instances[at].parent) {
            PK_TRY(add_caller(sizes, (struct pk_frame){site, instances[at].name}, &node));
            site = instances[at].site;
        }
        add_bytes(sizes, node, bytes.pairs.items[i].value);
    }
    return NULL;
}

static struct pk_error *add_to_probe_node(struct pk_sizes *sizes, struct pk_builder *builder,
                                          uint32_t probe_node, uint64_t bytes) {
    const struct pk_probe_node *const nodes = builder->program->probes.nodes.items;
    struct pk_frame frame = {0};
    uint32_t node = PK_NONE;
    for (; probe_node != PK_NONE; probe_node = nodes[probe_node].parent) {
        PK_TRY(pk_builder_probe_name(builder, probe_node, &frame.name));
        PK_TRY(add_caller(sizes, frame, &node));
        frame.site = pk_site(nodes[probe_node].call_site, 0);
    }
    add_bytes(sizes, node, bytes);
    return NULL;
}

/* With -gline-tables-only, DWARF lacks the mangled names that a probe-based profile goes by. */
static bool has_short_names(const struct pk_builder *builder) {
    const struct pk_program *const program = builder->program;
    const struct pk_functions *const functions = &program->functions;
    for (size_t i = 0; i < builder->sampled.pairs.count; i++) {
        const uint64_t number = builder->sampled.pairs.items[i].key;
        const struct pk_function *const function = &functions->items.items[number];
        if (function->has_alias && !function->is_from_symbols &&
            !pk_map_find(&program->probes.descriptor_by_guid,
                         pk_name_md5(functions->names.strings.items[number])) &&
            pk_program_probe_root(program, &functions->ranges.items[function->first_range]) !=
                PK_NONE)
            return true;
    }
    return false;
}

/* Follows the probes of the inlined calls. One without a probe counts towards its caller. */
static uint32_t probe_node_of(const struct pk_dwarf *dwarf, const struct pk_map *callees,
                              uint32_t root, uint32_t scope) {
    if (scope == PK_NONE || dwarf->scopes.items[scope].parent == PK_NONE)
        return root;
    const struct pk_scope *const call = &dwarf->scopes.items[scope];
    const uint32_t caller = probe_node_of(dwarf, callees, root, call->parent);
    const uint64_t *const callee = pk_map_find(
        callees, (uint64_t)caller << 32 | pk_discriminator_probe(call->call_discriminator));
    return callee ? (uint32_t)*callee : caller;
}

static struct pk_error *measure_by_probes(struct pk_sizes *sizes, struct pk_builder *builder) {
    struct pk_program *const program = builder->program;
    PK_CLEANUP(pk_map_deinit) struct pk_map callees = {0};
    for (size_t i = 0; i < program->probes.nodes.count; i++) {
        const struct pk_probe_node *const call = &program->probes.nodes.items[i];
        const uint64_t key = (uint64_t)call->parent << 32 | call->call_site;
        if (call->call_site && !pk_map_find(&callees, key))
            PK_TRY(pk_map_insert(&callees, key, i));
    }
    for (size_t i = 0; i < program->functions.ranges.count; i++) {
        const struct pk_function_range range = program->functions.ranges.items[i];
        const uint32_t root = pk_program_probe_root(program, &range);
        for (uint64_t address = range.start, end; root != PK_NONE && address < range.end;
             address = end) {
            uint32_t scope;
            PK_TRY(pk_dwarf_scope_at(&program->dwarf, address, &scope, &end));
            end = scope == PK_NONE ? range.end : pk_min(end, range.end);
            PK_TRY(add_to_probe_node(sizes, builder,
                                     probe_node_of(&program->dwarf, &callees, root, scope),
                                     end - address));
        }
    }
    return NULL;
}

/* An inlined call with probes but no code has size zero. As LLVM, look in the last part only. */
static struct pk_error *measure_vanished(struct pk_sizes *sizes, struct pk_builder *builder) {
    const struct pk_probes *const probes = &builder->program->probes;
    PK_CLEANUP(pk_map_deinit) struct pk_map seen = {0};
    for (size_t i = probes->trees.count; i-- > 0;) {
        const struct pk_probe_tree *const tree = &probes->trees.items[i];
        if (pk_map_find(&seen, probes->nodes.items[tree->root].guid))
            continue;
        PK_TRY(pk_map_insert(&seen, probes->nodes.items[tree->root].guid, 1));
        for (uint32_t node = tree->root; node < tree->root + tree->node_count; node++)
            if (probes->nodes.items[node].probe_count)
                PK_TRY(add_to_probe_node(sizes, builder, node, 0));
    }
    return NULL;
}

static struct pk_error *choose_callers(struct pk_sizes *sizes, const struct pk_sample *profile) {
    PK_AUTO_FREE uint64_t *md5s = NULL;
    PK_TRY(pk_allocate(&md5s, pk_sample_name_count(profile)));
    const struct pk_trie_node *const nodes = sizes->callers.nodes.items;
    for (uint32_t i = 0; i < sizes->callers.nodes.count; i++) {
        if (!md5s[nodes[i].name])
            md5s[nodes[i].name] = pk_sample_name_md5(profile, nodes[i].name);
        uint32_t *const chosen = &size_of(sizes, nodes[i].parent)->any_caller;
        if (*chosen == PK_NONE ||
            pk_sibling_order(md5s[nodes[i].name], nodes[i].site) <
                pk_sibling_order(md5s[nodes[*chosen].name], nodes[*chosen].site))
            *chosen = i;
    }
    return NULL;
}

struct pk_error *pk_sizes_measure(struct pk_sizes *sizes, struct pk_builder *builder) {
    PK_TRY(pk_vector_push(&sizes->items, (struct pk_size){.any_caller = PK_NONE}));
    PK_TRY(has_short_names(builder) ? measure_by_probes(sizes, builder)
                                    : measure_code(sizes, builder));
    PK_TRY(measure_vanished(sizes, builder));
    return choose_callers(sizes, builder->profile);
}

bool pk_sizes_narrow(const struct pk_sizes *sizes, struct pk_size_search *search,
                     struct pk_frame frame) {
    const uint32_t node = pk_trie_find(&sizes->callers, search->node, frame);
    if (node == PK_NONE)
        return false;
    search->node = node;
    if (size_of(sizes, node)->is_known)
        search->best = size_of(sizes, node);
    return true;
}

uint64_t pk_sizes_result(const struct pk_sizes *sizes, struct pk_size_search search) {
    const struct pk_size *size = search.best ? search.best : size_of(sizes, search.node);
    while (!size->is_known && size->any_caller != PK_NONE)
        size = size_of(sizes, size->any_caller);
    return size->bytes;
}

void pk_sizes_deinit(struct pk_sizes *sizes) {
    pk_trie_deinit(&sizes->callers);
    pk_vector_deinit(&sizes->items);
}
