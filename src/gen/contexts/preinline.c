#include "gen/contexts/preinline.h"

#include "gen/contexts/call_order.h"
#include "gen/contexts/context_tree.h"
#include "gen/contexts/sizes.h"
#include "sample/copy.h"

struct call_candidate {
    uint32_t context;
    uint64_t calls, size, md5;
};

struct preinliner {
    const struct pk_preinline_options *options;
    struct pk_call_heat heat;
    struct pk_context_tree tree;
    struct pk_sizes sizes;
    uint64_t *md5s;       /* By name. */
    uint32_t *first_body; /* By name, plus one. Shallow contexts come first. */
    uint32_t *next_body;  /* By body, plus one. */
    uint64_t *calls;      /* By context: what its caller counts. */
    PK_VECTOR(struct pk_pair) children;
    PK_VECTOR(struct call_candidate) heap;
};

static void preinliner_deinit(struct preinliner *preinliner) {
    pk_context_tree_deinit(&preinliner->tree);
    pk_sizes_deinit(&preinliner->sizes);
    free(preinliner->md5s);
    free(preinliner->first_body);
    free(preinliner->next_body);
    free(preinliner->calls);
    pk_vector_deinit(&preinliner->children);
    pk_vector_deinit(&preinliner->heap);
}

static struct pk_error *list_child(struct preinliner *preinliner, uint32_t child) {
    const struct pk_context *const context = &preinliner->tree.contexts[child];
    return pk_vector_push(
        &preinliner->children,
        (struct pk_pair){pk_sibling_order(preinliner->md5s[context->name], context->site), child});
}

/* Appends them to `children`. */
static struct pk_error *list_children(struct preinliner *preinliner, uint32_t parent) {
    const struct pk_context *const contexts = preinliner->tree.contexts;
    const size_t first = preinliner->children.count;
    for (uint32_t child = contexts[parent].first_child; child != PK_NONE;
         child = contexts[child].next)
        PK_TRY(list_child(preinliner, child));
    const size_t count = preinliner->children.count - first;
    return count > 1 ? pk_sort_pairs(preinliner->children.items + first, count) : NULL;
}

/* The first context to reach a place gives it its attributes, so the order is LLVM's. */
static struct pk_error *list_bodies(struct preinliner *preinliner) {
    const struct pk_sample_nodes roots =
        pk_sample_children(preinliner->tree.profile, PK_NONE, PK_SAMPLE_CALLED);
    for (size_t i = 0; i < roots.count; i++)
        PK_TRY(list_child(preinliner, roots.items[i]));
    PK_TRY(pk_sort_pairs(preinliner->children.items, preinliner->children.count));
    for (size_t i = 0; i < preinliner->children.count; i++)
        PK_TRY(list_children(preinliner, (uint32_t)preinliner->children.items[i].value));
    for (size_t i = preinliner->children.count; i-- > 0;) {
        const struct pk_context *const context =
            &preinliner->tree.contexts[preinliner->children.items[i].value];
        if (context->body != PK_NONE) {
            preinliner->next_body[context->body] = preinliner->first_body[context->name];
            preinliner->first_body[context->name] = context->body + 1;
        }
    }
    return NULL;
}

static struct pk_error *count_lines(const struct pk_context_tree *tree, uint32_t body,
                                    uint64_t *count) {
    PK_CLEANUP(pk_map_deinit) struct pk_map sites = {0};
    for (uint32_t part = body; part != PK_NONE; part = tree->bodies[part].next_part) {
        const struct pk_sample_rows lines = pk_sample_rows(tree->profile, PK_SAMPLE_LINES, part);
        for (size_t i = 0; i < lines.count; i++)
            PK_TRY(pk_map_add(&sites, lines.items[i].site, 1));
    }
    *count = sites.pairs.count;
    return NULL;
}

static struct pk_error *find_size(const struct preinliner *preinliner, uint32_t context,
                                  uint64_t *size) {
    const struct pk_context *const contexts = preinliner->tree.contexts;
    if (!preinliner->options->uses_code_size)
        return count_lines(&preinliner->tree, contexts[context].body, size);
    struct pk_size_search search = PK_SIZE_SEARCH;
    for (uint64_t site = 0;
         context != PK_NONE && pk_sizes_narrow(&preinliner->sizes, &search,
                                               (struct pk_frame){site, contexts[context].name});
         context = contexts[context].parent)
        site = contexts[context].site;
    *size = pk_sizes_result(&preinliner->sizes, search);
    return NULL;
}

/* Calls of size zero are inlined first, then the hotter ones, then the smaller ones. */
static bool comes_after(const struct call_candidate *a, const struct call_candidate *b) {
    if (!a->size != !b->size)
        return !b->size;
    if (a->calls != b->calls)
        return a->calls < b->calls;
    return a->size != b->size ? a->size > b->size : a->md5 < b->md5;
}

static void sift_up(struct call_candidate *heap, size_t hole, struct call_candidate candidate) {
    for (; hole && comes_after(&heap[(hole - 1) / 2], &candidate); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = candidate;
}

/* Pops in the same way as C++'s heaps, so that equal calls are taken in LLVM's order. */
static struct call_candidate take_best(struct preinliner *preinliner) {
    struct call_candidate *const heap = preinliner->heap.items;
    const struct call_candidate best = heap[0];
    const size_t count = --preinliner->heap.count;
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * hole + 1) {
        child += child + 1 < count && !comes_after(&heap[child + 1], &heap[child]);
        heap[hole] = heap[child];
    }
    sift_up(heap, hole, heap[count]);
    return best;
}

static void count_calls(struct preinliner *preinliner, uint32_t caller) {
    const struct pk_context_tree *const tree = &preinliner->tree;
    for (uint32_t part = tree->contexts[caller].body; part != PK_NONE;
         part = tree->bodies[part].next_part) {
        const struct pk_sample_rows calls = pk_sample_rows(tree->profile, PK_SAMPLE_CALLS, part);
        for (size_t i = 0; i < calls.count; i++) {
            const uint32_t callee =
                pk_context_find(tree, caller, calls.items[i].site, calls.items[i].name);
            if (callee != PK_NONE)
                preinliner->calls[callee] =
                    pk_saturating_add(preinliner->calls[callee], calls.items[i].count);
        }
    }
}

static struct pk_error *offer_callees(struct preinliner *preinliner, uint32_t caller) {
    const struct pk_context_tree *const tree = &preinliner->tree;
    preinliner->children.count = 0;
    PK_TRY(list_children(preinliner, caller));
    for (size_t i = 0; i < preinliner->children.count; i++)
        preinliner->calls[preinliner->children.items[i].value] = 0;
    count_calls(preinliner, caller);
    for (size_t i = 0; i < preinliner->children.count; i++) {
        const uint32_t callee = (uint32_t)preinliner->children.items[i].value;
        if (tree->contexts[callee].body == PK_NONE)
            continue;
        struct call_candidate candidate = {
            callee, pk_max(preinliner->calls[callee], pk_context_entries(tree, callee)),
            .md5 = preinliner->md5s[tree->contexts[callee].name]};
        PK_TRY(find_size(preinliner, callee, &candidate.size));
        PK_TRY(pk_vector_extend(&preinliner->heap, 1));
        sift_up(preinliner->heap.items, preinliner->heap.count - 1, candidate);
    }
    return NULL;
}

/* The size that a call may add rises with its heat, and more so if the compiler inlined it before.
 */
static bool is_worth_inlining(const struct preinliner *preinliner, struct call_candidate candidate,
                              bool was_inlined) {
    const struct pk_preinline_options *const options = preinliner->options;
    const struct pk_call_heat heat = preinliner->heat;
    if (options->replays)
        return was_inlined;
    if (candidate.calls <= heat.cold)
        return candidate.size < options->cold_size;
    const double warmth = candidate.calls >= heat.hottest ? 1
                                                          : (double)(candidate.calls - heat.cold) /
                                                                (double)(heat.hottest - heat.cold);
    const uint64_t most =
        (uint64_t)((double)options->hot_size * warmth * 100 + (double)options->cold_size + 1);
    return candidate.size <
           (was_inlined ? pk_saturating_multiply(most, options->inlined_before_factor) : most);
}

static struct pk_error *gather_contexts(struct preinliner *preinliner, uint32_t name) {
    struct pk_context_tree *const tree = &preinliner->tree;
    for (uint32_t body = preinliner->first_body[name]; body;
         body = preinliner->next_body[body - 1]) {
        const uint32_t context = tree->bodies[body - 1].context;
        if (context != PK_NONE && tree->contexts[context].parent != PK_NONE &&
            !tree->contexts[context].is_inlined)
            PK_TRY(pk_context_promote(tree, context));
    }
    return NULL;
}

static struct pk_error *inline_into(struct preinliner *preinliner, uint32_t name) {
    const struct pk_preinline_options *const options = preinliner->options;
    struct pk_context_tree *const tree = &preinliner->tree;
    PK_TRY(gather_contexts(preinliner, name));
    const uint32_t root = pk_context_find(tree, PK_NONE, 0, name);
    if (root == PK_NONE || tree->contexts[root].body == PK_NONE)
        return NULL;
    uint64_t size;
    PK_TRY(find_size(preinliner, root, &size));
    const uint64_t budget = pk_max(
        pk_min(pk_saturating_multiply(size, options->growth_factor), options->largest_budget),
        options->smallest_budget);
    preinliner->heap.count = 0;
    PK_TRY(offer_callees(preinliner, root));
    while (preinliner->heap.count && size < budget) {
        const struct call_candidate best = take_best(preinliner);
        uint32_t *const attributes = &tree->bodies[tree->contexts[best.context].body].attributes;
        if (!is_worth_inlining(preinliner, best, *attributes & PK_SAMPLE_WAS_INLINED))
            continue;
        tree->contexts[best.context].is_inlined = true;
        *attributes |= PK_SAMPLE_SHOULD_BE_INLINED;
        size += best.size;
        PK_TRY(offer_callees(preinliner, best.context));
    }
    return NULL;
}

/*
 * A function can be taken before one of its callers, in a recursion or behind a cold call. What
 * that caller then declines still belongs in the function's own profile.
 */
static struct pk_error *gather_latecomers(struct pk_context_tree *tree) {
    for (uint32_t i = 0; i < tree->profile->nodes.count; i++) {
        const struct pk_context *const context = &tree->contexts[i];
        if (context->is_linked && context->parent != PK_NONE && !context->is_inlined)
            PK_TRY(pk_context_promote(tree, i));
    }
    return NULL;
}

static struct pk_error *decide(struct preinliner *preinliner, struct pk_builder *builder,
                               struct pk_sample *result) {
    const struct pk_sample *const profile = builder->profile;
    PK_AUTO_FREE struct pk_call_order order = {0};
    PK_TRY(pk_order_by_calls(profile, preinliner->heat.cold, preinliner->options->sorts_cycles,
                             &order));
    if (preinliner->options->uses_code_size)
        PK_TRY(pk_sizes_measure(&preinliner->sizes, builder));
    PK_TRY(pk_context_tree_init(&preinliner->tree, profile));
    PK_TRY(pk_allocate(&preinliner->md5s, pk_sample_name_count(profile)));
    PK_TRY(pk_allocate(&preinliner->first_body, pk_sample_name_count(profile)));
    PK_TRY(pk_allocate(&preinliner->next_body, profile->nodes.count));
    PK_TRY(pk_allocate(&preinliner->calls, profile->nodes.count));
    for (size_t i = 0; i < order.count; i++)
        preinliner->md5s[order.items[i]] = pk_sample_name_md5(profile, order.items[i]);
    PK_TRY(list_bodies(preinliner));
    for (size_t i = 0; i < order.count; i++)
        PK_TRY(inline_into(preinliner, order.items[i]));
    PK_TRY(gather_latecomers(&preinliner->tree));
    return pk_context_tree_copy(&preinliner->tree, builder->options->inputs.events.reporter,
                                result);
}

struct pk_error *pk_preinline(struct pk_builder *builder, struct pk_call_heat heat) {
    struct pk_sample *const profile = builder->profile;
    PK_CLEANUP(preinliner_deinit)
    struct preinliner preinliner = {&builder->options->contexts.preinlining, heat};
    PK_CLEANUP(pk_sample_deinit) struct pk_sample result = {0};
    PK_TRY(decide(&preinliner, builder, &result));
    PK_TRY(pk_sample_replace(profile, &result));
    profile->traits.is_preinlined = true;
    return NULL;
}
