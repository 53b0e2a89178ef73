#include "gen/contexts/context_tree.h"

#include "gen/count/trie.h"
#include "sample/copy.h"

uint32_t pk_context_find(const struct pk_context_tree *tree, uint32_t parent, uint64_t site,
                         uint32_t name) {
    for (struct pk_lookup at =
             pk_index_lookup(&tree->index, pk_trie_hash(parent, (struct pk_frame){site, name}));
         pk_lookup_next(&at);) {
        const struct pk_context *const context = &tree->contexts[at.row];
        if (context->is_linked && context->parent == parent && context->site == site &&
            context->name == name)
            return at.row;
    }
    return PK_NONE;
}

/* The index keeps the entries of a context's former places, which no longer match. */
static struct pk_error *attach(struct pk_context_tree *tree, uint32_t number, uint32_t parent,
                               uint64_t site) {
    struct pk_context *const context = &tree->contexts[number];
    context->parent = parent;
    context->site = site;
    context->is_linked = true;
    context->next = context->previous = PK_NONE;
    if (parent != PK_NONE) {
        context->next = tree->contexts[parent].first_child;
        tree->contexts[parent].first_child = number;
    }
    if (context->next != PK_NONE)
        tree->contexts[context->next].previous = number;
    return pk_index_insert(&tree->index,
                           pk_trie_hash(parent, (struct pk_frame){site, context->name}), number);
}

static void detach(struct pk_context_tree *tree, uint32_t number) {
    struct pk_context *const context = &tree->contexts[number];
    if (context->previous != PK_NONE)
        tree->contexts[context->previous].next = context->next;
    else
        tree->contexts[context->parent].first_child = context->next;
    if (context->next != PK_NONE)
        tree->contexts[context->next].previous = context->previous;
    context->is_linked = false;
}

struct pk_error *pk_context_tree_init(struct pk_context_tree *tree,
                                      const struct pk_sample *profile) {
    tree->profile = profile;
    PK_TRY(pk_allocate(&tree->contexts, profile->nodes.count));
    PK_TRY(pk_allocate(&tree->bodies, profile->nodes.count));
    PK_TRY(pk_index_reserve(&tree->index, profile->nodes.count));
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        const struct pk_sample_node *const node = &profile->nodes.items[i];
        const struct pk_sample_rows lines = pk_sample_rows(profile, PK_SAMPLE_LINES, i);
        tree->contexts[i] = (struct pk_context){
            .name = node->name, .first_child = PK_NONE, .body = node->has_profile ? i : PK_NONE};
        tree->bodies[i] =
            (struct pk_body_sum){i,
                                 PK_NONE,
                                 i,
                                 node->attributes,
                                 node->total,
                                 node->head,
                                 .first_site = lines.count ? lines.items->site : UINT64_MAX,
                                 .first_count = lines.count ? lines.items->count : 0};
        if (!node->is_inlined)
            PK_TRY(attach(tree, i, node->parent, node->site));
    }
    return NULL;
}

void pk_context_tree_deinit(struct pk_context_tree *tree) {
    free(tree->contexts);
    free(tree->bodies);
    pk_index_deinit(&tree->index);
}

static void merge_body(struct pk_context_tree *tree, uint32_t body, uint32_t into) {
    struct pk_body_sum *const part = &tree->bodies[body];
    if (tree->contexts[into].body == PK_NONE) {
        tree->contexts[into].body = body;
        part->context = into;
        return;
    }
    struct pk_body_sum *const sum = &tree->bodies[tree->contexts[into].body];
    part->context = PK_NONE;
    tree->bodies[sum->last_part].next_part = body;
    sum->last_part = part->last_part;
    sum->attributes |= part->attributes & PK_SAMPLE_SHOULD_BE_INLINED;
    sum->total = pk_saturating_add(sum->total, part->total);
    sum->head = pk_saturating_add(sum->head, part->head);
    if (part->first_site < sum->first_site) {
        sum->first_site = part->first_site;
        sum->first_count = 0;
    }
    if (part->first_site == sum->first_site)
        sum->first_count = pk_saturating_add(sum->first_count, part->first_count);
}

static struct pk_error *move(struct pk_context_tree *tree, uint32_t number, uint32_t parent) {
    const struct pk_context *const context = &tree->contexts[number];
    const uint64_t site = parent == PK_NONE ? 0 : context->site;
    detach(tree, number);
    const uint32_t twin = pk_context_find(tree, parent, site, context->name);
    if (twin == PK_NONE)
        return attach(tree, number, parent, site);
    if (context->body != PK_NONE)
        merge_body(tree, context->body, twin);
    while (context->first_child != PK_NONE)
        PK_TRY(move(tree, context->first_child, twin));
    return NULL;
}

struct pk_error *pk_context_promote(struct pk_context_tree *tree, uint32_t context) {
    return move(tree, context, PK_NONE);
}

uint64_t pk_context_entries(const struct pk_context_tree *tree, uint32_t context) {
    const struct pk_body_sum *const body = &tree->bodies[tree->contexts[context].body];
    return body->head ? body->head : pk_max(body->first_count, body->total > 0);
}

static struct pk_error *copy_context(const struct pk_context_tree *tree, uint32_t number,
                                     uint32_t caller, struct pk_sample_copier *copier) {
    const struct pk_context *const context = &tree->contexts[number];
    uint32_t name, node;
    PK_TRY(pk_sample_copy_name(copier, context->name, &name));
    PK_TRY(pk_sample_child(copier->to, caller, context->site, name, PK_SAMPLE_CALLED, &node));
    for (uint32_t part = context->body; part != PK_NONE; part = tree->bodies[part].next_part)
        PK_TRY(pk_sample_copy_tree(copier, part, node));
    copier->to->nodes.items[node].attributes = tree->bodies[context->body].attributes;
    for (uint32_t child = context->first_child; child != PK_NONE;
         child = tree->contexts[child].next)
        if (tree->contexts[child].is_inlined)
            PK_TRY(copy_context(tree, child, node, copier));
    return NULL;
}

struct pk_error *pk_context_tree_copy(const struct pk_context_tree *tree,
                                      const struct pk_reporter *reporter,
                                      struct pk_sample *result) {
    PK_CLEANUP(pk_sample_copier_deinit) struct pk_sample_copier copier = {0};
    PK_TRY(pk_sample_copier_init(&copier, result, tree->profile));
    for (uint32_t i = 0; i < tree->profile->nodes.count; i++) {
        const struct pk_context *const context = &tree->contexts[i];
        if (context->is_linked && context->parent == PK_NONE && context->body != PK_NONE)
            PK_TRY(copy_context(tree, i, PK_NONE, &copier));
    }
    return pk_sample_warn_of_conflicts(&copier, reporter);
}
