/*
 * From contexts to the nested layout. The trie already has the right shape, so call edges become
 * inlined ones in place. Then each subtree that stands alone is added to its function's root.
 */
#include "sample/copy.h"
#include "sample/transform/transform.h"

/* A subtree that goes to its function's root, and the attributes that it brings. */
struct base {
    uint32_t node;
    uint32_t attributes;
};

struct nesting {
    struct pk_sample *profile;
    bool duplicate_into_base;
    PK_VECTOR(struct base) bases;
};

static bool has_context(const struct pk_sample *profile, const struct pk_sample_row *call) {
    const uint32_t callee =
        pk_sample_find(profile, call->node, call->site, call->name, PK_SAMPLE_CALLED);
    return callee != PK_NONE && profile->nodes.items[callee].has_profile;
}

static struct pk_sample_row *writable(struct pk_sample_table *table,
                                      const struct pk_sample_row *row) {
    return &table->rows.items[row - table->rows.items];
}

/* Takes the calls that are about to be inlined out of `line`. Returns the samples that it lost. */
static uint64_t remove_calls(struct pk_sample *profile, struct pk_sample_row *line,
                             struct pk_sample_rows calls) {
    struct pk_sample_table *const table = &profile->tables[PK_SAMPLE_CALLS];
    const uint64_t before = line->count;
    for (size_t i = 0; i < calls.count; i++) {
        if (has_context(profile, &calls.items[i])) {
            line->count -= pk_min(line->count, calls.items[i].count);
            writable(table, &calls.items[i])->node = PK_NONE;
        }
    }
    if (!line->count) {
        line->node = PK_NONE;
        for (size_t i = 0; i < calls.count; i++)
            writable(table, &calls.items[i])->node = PK_NONE;
    }
    return before - line->count;
}

static void inline_callees(struct nesting *nesting, uint32_t node) {
    struct pk_sample *const profile = nesting->profile;
    struct pk_sample_node *const caller = &profile->nodes.items[node];
    struct pk_sample_rows lines = pk_sample_rows(profile, PK_SAMPLE_LINES, node);
    struct pk_sample_rows calls = pk_sample_rows(profile, PK_SAMPLE_CALLS, node);
    const struct pk_sample_nodes callees = pk_sample_children(profile, node, PK_SAMPLE_CALLED);
    for (size_t i = 0; i < callees.count; i++) {
        struct pk_sample_node *const callee = &profile->nodes.items[callees.items[i]];
        if (!callee->has_profile)
            continue;
        pk_sample_accumulate(caller, &caller->total, callee->total);
        /* The first callee at a site takes its line, and so acts for them all. */
        const struct pk_sample_rows line = pk_sample_take_site(&lines, callee->site);
        if (line.count) {
            const uint64_t removed =
                remove_calls(profile, writable(&profile->tables[PK_SAMPLE_LINES], line.items),
                             pk_sample_take_site(&calls, callee->site));
            caller->total -= pk_min(caller->total, removed);
        }
        callee->is_inlined = true;
        if (nesting->duplicate_into_base)
            callee->attributes |= PK_SAMPLE_DUPLICATED_INTO_BASE;
    }
}

/* The first context to reach a root decides its attributes, so they are visited in LLVM's order. */
static uint64_t visiting_key(const struct pk_sample *profile, uint32_t node) {
    const struct pk_sample_node *const callee = &profile->nodes.items[node];
    const uint64_t site =
        (uint64_t)pk_site_discriminator(callee->site) << 32 | pk_site_line(callee->site);
    return pk_sample_name_md5(profile, callee->name) + (33 * site);
}

static struct pk_error *nest_below(struct nesting *nesting, uint32_t node) {
    const struct pk_sample *const profile = nesting->profile;
    const struct pk_sample_nodes callees = pk_sample_children(profile, node, PK_SAMPLE_CALLED);
    if (!callees.count)
        return NULL;
    PK_AUTO_FREE struct pk_pair *order = NULL;
    PK_TRY(pk_allocate(&order, callees.count));
    for (size_t i = 0; i < callees.count; i++)
        order[i] = (struct pk_pair){visiting_key(profile, callees.items[i]), callees.items[i]};
    PK_TRY(pk_sort_pairs(order, callees.count));

    const bool can_inline = node != PK_NONE && profile->nodes.items[node].has_profile;
    for (size_t i = 0; i < callees.count; i++) {
        const uint32_t callee = (uint32_t)order[i].value;
        PK_TRY(nest_below(nesting, callee));
        if (profile->nodes.items[callee].has_profile &&
            (!can_inline || nesting->duplicate_into_base))
            PK_TRY(pk_vector_push(&nesting->bases,
                                  (struct base){callee, profile->nodes.items[callee].attributes}));
    }
    if (can_inline)
        inline_callees(nesting, node);
    return NULL;
}

static void nesting_deinit(struct nesting *nesting) { pk_vector_deinit(&nesting->bases); }

struct pk_error *pk_sample_nest(struct pk_sample *profile, bool duplicate_into_base,
                                const struct pk_reporter *reporter) {
    if (!profile->traits.has_contexts)
        return NULL;
    PK_CLEANUP(nesting_deinit) struct nesting nesting = {profile, duplicate_into_base};
    PK_TRY(nest_below(&nesting, PK_NONE));
    PK_TRY(pk_sample_freeze(profile));

    PK_CLEANUP(pk_sample_deinit) struct pk_sample nested = {0};
    PK_CLEANUP(pk_sample_copier_deinit) struct pk_sample_copier copier = {0};
    PK_TRY(pk_sample_copier_init(&copier, &nested, profile));
    for (size_t i = 0; i < nesting.bases.count; i++) {
        const struct base base = nesting.bases.items[i];
        uint32_t root;
        PK_TRY(pk_sample_copy_path(&copier, base.node, 1, &root));
        if (!nested.nodes.items[root].has_profile) {
            nested.nodes.items[root].has_profile = true;
            nested.nodes.items[root].attributes = base.attributes;
        }
        PK_TRY(pk_sample_copy_tree(&copier, base.node, root));
        PK_TRY(pk_sample_compact(&nested));
    }
    PK_TRY(pk_sample_warn_of_conflicts(&copier, reporter));
    profile->traits.has_contexts = false;
    return pk_sample_replace(profile, &nested);
}
