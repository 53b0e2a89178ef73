/* To the flat layout: one profile for each function. */
#include "sample/copy.h"
#include "sample/measure.h"
#include "sample/transform/transform.h"

struct pk_error *pk_sample_without_contexts(const struct pk_sample *profile,
                                            const struct pk_reporter *reporter,
                                            struct pk_sample *result) {
    PK_CLEANUP(pk_sample_copier_deinit) struct pk_sample_copier copier = {0};
    PK_TRY(pk_sample_copier_init(&copier, result, profile));
    for (size_t i = 0; i < profile->functions.count; i++) {
        uint32_t root;
        PK_TRY(pk_sample_copy_path(&copier, profile->functions.items[i], 1, &root));
        PK_TRY(pk_sample_copy_tree(&copier, profile->functions.items[i], root));
        result->nodes.items[root].attributes = 0;
    }
    PK_TRY(pk_sample_warn_of_conflicts(&copier, reporter));
    result->traits = profile->traits;
    result->traits.has_contexts = false;
    return pk_sample_freeze(result);
}

/* A function's checksum and attributes are those of its first instance. */
static struct pk_error *root_for(struct pk_sample_copier *copier, uint32_t source, uint32_t *root) {
    const struct pk_sample_node *const instance = &copier->from->nodes.items[source];
    PK_TRY(pk_sample_copy_path(copier, source, 1, root));
    struct pk_sample_node *const function = &copier->to->nodes.items[*root];
    if (!function->has_profile) {
        function->has_profile = true;
        function->checksum = instance->checksum;
        function->attributes = instance->attributes;
    }
    return NULL;
}

static struct pk_error *outline(struct pk_sample_copier *copier, uint32_t source) {
    const struct pk_sample *const from = copier->from;
    uint32_t root;
    PK_TRY(root_for(copier, source, &root));
    PK_TRY(pk_sample_copy_rows(copier, source, root));

    /* A total need not be the sum of its lines, so it is adjusted and not recomputed. */
    uint64_t total = from->nodes.items[source].total;
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(from, source);
    for (size_t i = 0; i < inlinees.count; i++) {
        const struct pk_sample_node *const inlinee = &from->nodes.items[inlinees.items[i]];
        const uint64_t calls = pk_sample_entry_count(from, inlinees.items[i]);
        uint32_t callee;
        PK_TRY(pk_sample_copy_name(copier, inlinee->name, &callee));
        PK_TRY(pk_sample_add_line(copier->to, root, inlinee->site, calls));
        PK_TRY(pk_sample_add_call(copier->to, root, inlinee->site, callee, calls));
        total = pk_saturating_add(total - pk_min(total, inlinee->total), calls);
        PK_TRY(outline(copier, inlinees.items[i]));
    }
    pk_sample_add_totals(copier->to, root, total, 0);
    return NULL;
}

static struct pk_error *outline_all(struct pk_sample *profile) {
    PK_CLEANUP(pk_sample_deinit) struct pk_sample flat = {0};
    PK_CLEANUP(pk_sample_copier_deinit) struct pk_sample_copier copier = {0};
    PK_TRY(pk_sample_copier_init(&copier, &flat, profile));
    for (size_t i = 0; i < profile->functions.count; i++) {
        uint32_t root;
        PK_TRY(root_for(&copier, profile->functions.items[i], &root));
    }
    for (size_t i = 0; i < profile->functions.count; i++)
        PK_TRY(outline(&copier, profile->functions.items[i]));
    PK_TRY(pk_sample_replace(profile, &flat));
    for (uint32_t root = 0; root < profile->nodes.count; root++)
        profile->nodes.items[root].head = pk_sample_entry_count(profile, root);
    return NULL;
}

struct pk_error *pk_sample_flatten(struct pk_sample *profile, const struct pk_reporter *reporter) {
    if (!profile->traits.has_contexts)
        return outline_all(profile);
    PK_CLEANUP(pk_sample_deinit) struct pk_sample flat = {0};
    PK_TRY(pk_sample_without_contexts(profile, reporter, &flat));
    profile->traits.has_contexts = false;
    return pk_sample_replace(profile, &flat);
}
