#include "sample/profile.h"

#include "base/pages.h"

/* Most nodes have few children, close to them in memory, so a list beats a table's cache miss. */
enum { MOST_LISTED_CHILDREN = 6, LINES_PER_NODE = 4 };

void pk_sample_deinit(struct pk_sample *profile) {
    pk_vector_deinit(&profile->nodes);
    for (size_t kind = 0; kind < PK_SAMPLE_TABLES; kind++) {
        pk_vector_deinit(&profile->tables[kind].rows);
        free(profile->tables[kind].starts);
    }
    pk_interner_deinit(&profile->symbols);
    if (profile->stated_summary)
        pk_summary_deinit(profile->stated_summary);
    free(profile->stated_summary);
    pk_vector_deinit(&profile->functions);
    free(profile->name_ranks);
    pk_interner_deinit(&profile->names);
    pk_vector_deinit(&profile->roots_plus_one);
    pk_index_deinit(&profile->node_index);
    free(profile->children);
    free(profile->child_starts);
    *profile = (struct pk_sample){0};
}

void pk_sample_move(struct pk_sample *to, struct pk_sample *from) {
    pk_sample_deinit(to);
    *to = *from;
    *from = (struct pk_sample){0};
}

bool pk_sample_has_counts(const struct pk_sample *profile) {
    for (size_t i = 0; i < profile->nodes.count; i++)
        if (profile->nodes.items[i].total || profile->nodes.items[i].head)
            return true;
    const struct pk_sample_table *const lines = &profile->tables[PK_SAMPLE_LINES];
    for (size_t i = 0; i < lines->rows.count; i++)
        if (lines->rows.items[i].count)
            return true;
    return false;
}

struct pk_error *pk_sample_expect_lines(struct pk_sample *profile, size_t lines) {
    PK_TRY(pk_vector_reserve_large(&profile->tables[PK_SAMPLE_LINES].rows, lines));
    PK_TRY(pk_vector_reserve_large(&profile->tables[PK_SAMPLE_CALLS].rows, lines / LINES_PER_NODE));
    return pk_vector_reserve_large(&profile->nodes, lines / LINES_PER_NODE);
}

/* The edge is left out, so that nesting can change it in place. */
static uint64_t hash_node(uint32_t parent, uint64_t site, uint32_t name) {
    return pk_hash_pair(site, (uint64_t)parent << 32 | name);
}

static bool is_reached_by(const struct pk_sample_node *node, uint64_t site, uint32_t name,
                          enum pk_sample_edge edge) {
    return node->site == site && node->name == name &&
           node->is_inlined == (edge == PK_SAMPLE_INLINED);
}

uint32_t pk_sample_find(const struct pk_sample *profile, uint32_t parent, uint64_t site,
                        uint32_t name, enum pk_sample_edge edge) {
    if (parent == PK_NONE)
        return name < profile->roots_plus_one.count && edge == PK_SAMPLE_CALLED
                   ? profile->roots_plus_one.items[name] - 1
                   : PK_NONE;
    const struct pk_sample_node *const nodes = profile->nodes.items;
    for (uint32_t node = nodes[parent].first_child; node != PK_NONE;
         node = nodes[node].next_sibling)
        if (is_reached_by(&nodes[node], site, name, edge))
            return node;
    if (nodes[parent].listed_children <= MOST_LISTED_CHILDREN)
        return PK_NONE;
    for (struct pk_lookup at = pk_index_lookup(&profile->node_index, hash_node(parent, site, name));
         pk_lookup_next(&at);)
        if (nodes[at.row].parent == parent && is_reached_by(&nodes[at.row], site, name, edge))
            return at.row;
    return PK_NONE;
}

static struct pk_error *link_root(struct pk_sample *profile, uint32_t name, uint32_t node) {
    if (name >= profile->roots_plus_one.count)
        PK_TRY(pk_vector_extend(&profile->roots_plus_one,
                                (size_t)name + 1 - profile->roots_plus_one.count));
    profile->roots_plus_one.items[name] = node + 1;
    return NULL;
}

/* Lists the node under its parent. A list that grows too long moves into the index. */
static struct pk_error *link_child(struct pk_sample *profile, uint32_t node) {
    struct pk_sample_node *const nodes = profile->nodes.items;
    const uint32_t parent = nodes[node].parent;
    nodes[node].next_sibling = nodes[parent].first_child;
    nodes[parent].first_child = node;
    if (nodes[parent].listed_children <= MOST_LISTED_CHILDREN)
        nodes[parent].listed_children++;
    if (nodes[parent].listed_children <= MOST_LISTED_CHILDREN)
        return NULL;
    for (uint32_t child = node; child != PK_NONE; child = nodes[child].next_sibling)
        PK_TRY(pk_index_insert(&profile->node_index,
                               hash_node(parent, nodes[child].site, nodes[child].name), child));
    nodes[parent].first_child = PK_NONE;
    return NULL;
}

struct pk_error *pk_sample_error_too_deep(struct pk_place place) {
    return pk_error_new(PK_ERROR_LIMIT, place, "generate the profile with shorter contexts",
                        "calls are nested more than %d deep", PK_SAMPLE_MOST_FRAMES);
}

struct pk_error *pk_sample_child(struct pk_sample *profile, uint32_t parent, uint64_t site,
                                 uint32_t name, enum pk_sample_edge edge, uint32_t *node) {
    const uint32_t found = pk_sample_find(profile, parent, site, name, edge);
    if (found != PK_NONE) {
        *node = found;
        return NULL;
    }
    struct pk_sample_node added = {.site = site,
                                   .parent = parent,
                                   .name = name,
                                   .first_child = PK_NONE,
                                   .frames = 1,
                                   .is_inlined = edge == PK_SAMPLE_INLINED};
    if (parent != PK_NONE) {
        struct pk_sample_node *const caller = &profile->nodes.items[parent];
        if (caller->frames == PK_SAMPLE_MOST_FRAMES)
            return pk_sample_error_too_deep(PK_NOWHERE);
        added.frames = (uint16_t)(caller->frames + 1);
        caller->has_profile = caller->has_profile || added.is_inlined;
    }
    if (profile->nodes.count == INT32_MAX)
        return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "split the profile",
                            "a profile would hold more than %d function instances", INT32_MAX);
    *node = (uint32_t)profile->nodes.count;
    PK_TRY(pk_vector_push(&profile->nodes, added));
    return parent == PK_NONE ? link_root(profile, name, *node) : link_child(profile, *node);
}

static struct pk_error *add(struct pk_sample *profile, enum pk_sample_table_kind table,
                            struct pk_sample_row row) {
    profile->nodes.items[row.node].has_profile = true;
    return pk_sample_add_row(profile, table, row);
}

struct pk_error *pk_sample_add_line(struct pk_sample *profile, uint32_t node, uint64_t site,
                                    uint64_t count) {
    return add(profile, PK_SAMPLE_LINES, (struct pk_sample_row){site, count, node, PK_NONE});
}

struct pk_error *pk_sample_add_call(struct pk_sample *profile, uint32_t node, uint64_t site,
                                    uint32_t callee, uint64_t count) {
    PK_TRY(pk_sample_add_line(profile, node, site, 0));
    return add(profile, PK_SAMPLE_CALLS, (struct pk_sample_row){site, count, node, callee});
}

struct pk_error *pk_sample_add_vtable(struct pk_sample *profile, uint32_t node, uint64_t site,
                                      uint32_t vtable, uint64_t count) {
    return add(profile, PK_SAMPLE_VTABLES, (struct pk_sample_row){site, count, node, vtable});
}

struct pk_error *pk_sample_hottest_first(const struct pk_sample *profile, uint32_t **functions) {
    const size_t count = profile->functions.count;
    PK_AUTO_FREE struct pk_pair *pairs = NULL;
    PK_TRY(pk_allocate(&pairs, count));
    for (size_t i = 0; i < count; i++) {
        const uint32_t node = profile->functions.items[i];
        pairs[i] = (struct pk_pair){~profile->nodes.items[node].total, node};
    }
    PK_TRY(pk_sort_pairs(pairs, count));
    PK_TRY(pk_allocate(functions, count));
    for (size_t i = 0; i < count; i++)
        (*functions)[i] = (uint32_t)pairs[i].value;
    return NULL;
}

void pk_sample_print_site(struct pk_writer *out, uint64_t site) {
    pk_write_decimal(out, pk_site_line(site));
    if (pk_site_discriminator(site)) {
        pk_write_char(out, '.');
        pk_write_decimal(out, pk_site_discriminator(site));
    }
}

void pk_sample_print_context(struct pk_writer *out, const struct pk_sample *profile,
                             uint32_t node) {
    const struct pk_sample_node *const frame = &profile->nodes.items[node];
    if (frame->parent != PK_NONE) {
        pk_sample_print_context(out, profile, frame->parent);
        pk_write_char(out, ':');
        pk_sample_print_site(out, frame->site);
        pk_write_text(out, " @ ");
    }
    pk_write_str(out, pk_sample_name_text(profile, frame->name));
}

struct pk_str pk_sample_context(const struct pk_sample *profile, uint32_t node,
                                struct pk_writer *scratch) {
    scratch->size = 0;
    pk_sample_print_context(scratch, profile, node);
    return pk_bytes_as_str(pk_writer_bytes(scratch));
}
