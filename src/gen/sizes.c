#include "gen/sizes.h"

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

/* GNU ld leaves an inline function in every unit that had a copy, and LLVM counts it in each. */
static struct pk_error *measure_range(struct pk_builder *builder, struct pk_function_range range,
                                      struct pk_map *bytes_by_instance) {
    const struct pk_dwarf_range *const unit =
        pk_dwarf_range_at(&builder->program->dwarf.unit_ranges, range.start);
    const uint64_t copies = 1 + (unit ? unit->repeats : 0);
    for (uint64_t address = range.start, end; address < range.end; address = end) {
        uint32_t scope, instance;
        PK_TRY(pk_dwarf_scope_at(&builder->program->dwarf, address, &scope, &end));
        if (scope == PK_NONE)
            break;
        PK_TRY(pk_source_instance(&builder->source, scope, &instance));
        if (instance != PK_NONE)
            PK_TRY(pk_map_add(bytes_by_instance, instance,
                              copies * (pk_min(end, range.end) - address)));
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

static struct pk_error *mark_known(struct pk_sizes *sizes, struct pk_builder *builder,
                                   uint32_t probe_node) {
    const struct pk_probe_node *const nodes = builder->program->probes.nodes.items;
    struct pk_frame frame = {0};
    uint32_t node = PK_NONE;
    for (; probe_node != PK_NONE; probe_node = nodes[probe_node].parent) {
        PK_TRY(pk_builder_probe_name(builder, probe_node, &frame.name));
        PK_TRY(add_caller(sizes, frame, &node));
        frame.site = pk_site(nodes[probe_node].call_site, 0);
    }
    add_bytes(sizes, node, 0);
    return NULL;
}

/* Probes without code show a call that cost nothing. LLVM looks in a function's last part only. */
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
                PK_TRY(mark_known(sizes, builder, node));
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
    PK_TRY(measure_code(sizes, builder));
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
