/* Making a profile smaller: by heat, and by name. */
#include "sample/copy.h"
#include "sample/transform/transform.h"
#include "symbol/guid.h"

static bool is_cold(const struct pk_sample_node *node, const struct pk_sample_trimming *trimming) {
    const bool is_spared = trimming->trims_base_only && !trimming->merges && node->frames > 1;
    return node->total < trimming->threshold && !is_spared;
}

static struct pk_error *shorten_cold(const struct pk_sample *profile,
                                     const struct pk_sample_trimming *trimming,
                                     const struct pk_reporter *reporter,
                                     struct pk_sample *shortened) {
    PK_CLEANUP(pk_sample_copier_deinit) struct pk_sample_copier copier = {0};
    PK_TRY(pk_sample_copier_init(&copier, shortened, profile));
    for (size_t i = 0; i < profile->functions.count; i++) {
        const uint32_t source = profile->functions.items[i];
        if (!is_cold(&profile->nodes.items[source], trimming))
            continue;
        uint32_t target;
        PK_TRY(pk_sample_copy_path(&copier, source, trimming->kept_frames, &target));
        PK_TRY(pk_sample_copy_tree(&copier, source, target));
        shortened->nodes.items[target].attributes = 0;
    }
    PK_TRY(pk_sample_warn_of_conflicts(&copier, reporter));
    return pk_sample_freeze(shortened);
}

static struct pk_error *add_shortened(struct pk_sample *kept, const struct pk_sample *shortened,
                                      const struct pk_sample_trimming *trimming,
                                      const struct pk_reporter *reporter) {
    PK_CLEANUP(pk_sample_copier_deinit) struct pk_sample_copier copier = {0};
    PK_TRY(pk_sample_copier_init(&copier, kept, shortened));
    for (size_t i = 0; i < shortened->functions.count; i++) {
        const uint32_t source = shortened->functions.items[i];
        uint32_t target;
        PK_TRY(pk_sample_copy_path(&copier, source, PK_SAMPLE_MOST_FRAMES, &target));
        if (!trimming->trims || kept->nodes.items[target].has_profile ||
            !is_cold(&shortened->nodes.items[source], trimming))
            PK_TRY(pk_sample_copy_tree(&copier, source, target));
    }
    return pk_sample_warn_of_conflicts(&copier, reporter);
}

struct pk_error *pk_sample_trim(struct pk_sample *profile,
                                const struct pk_sample_trimming *trimming,
                                const struct pk_reporter *reporter) {
    if (!trimming->threshold || (!trimming->merges && !trimming->trims))
        return NULL;
    PK_CLEANUP(pk_sample_deinit) struct pk_sample kept = {0};
    PK_CLEANUP(pk_sample_copier_deinit) struct pk_sample_copier copier = {0};
    PK_TRY(pk_sample_copier_init(&copier, &kept, profile));
    for (size_t i = 0; i < profile->functions.count; i++)
        if (!is_cold(&profile->nodes.items[profile->functions.items[i]], trimming))
            PK_TRY(pk_sample_copy_function(&copier, profile->functions.items[i]));
    if (trimming->merges) {
        PK_CLEANUP(pk_sample_deinit) struct pk_sample shortened = {0};
        PK_TRY(shorten_cold(profile, trimming, reporter, &shortened));
        PK_TRY(add_shortened(&kept, &shortened, trimming, reporter));
        /* The second step's share is of the cold samples alone. */
        kept.left_out_share *= pk_sample_total(&shortened) / (pk_sample_total(profile) + 1);
        kept.left_out_share += shortened.left_out_share;
    }
    return pk_sample_replace(profile, &kept);
}

static bool is_hash_of(const struct pk_sample *profile, uint32_t node,
                       const struct pk_pattern *pattern) {
    const struct pk_sample_node *const function = &profile->nodes.items[node];
    return pattern->text && function->parent == PK_NONE &&
           pk_sample_name_is_hashed(profile, function->name) &&
           pk_sample_name_md5(profile, function->name) == pk_name_md5(pk_str_of(pattern->text));
}

struct pk_error *pk_sample_filter(struct pk_sample *profile, const struct pk_filter *filter) {
    if (!pk_filter_is_set(filter))
        return NULL;
    const struct pk_filter drop_only = {.drop = filter->drop};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer context = {0};
    size_t kept = 0;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const uint32_t node = profile->functions.items[i];
        context.size = 0;
        pk_sample_print_context(&context, profile, node);
        pk_write_char(&context, '\0');
        PK_TRY(pk_writer_flush(&context));
        if (!is_hash_of(profile, node, &filter->drop) &&
            pk_filter_keeps(is_hash_of(profile, node, &filter->keep) ? &drop_only : filter,
                            (struct pk_str){(const char *)context.data, context.size - 1}))
            profile->functions.items[kept++] = node;
        else
            profile->nodes.items[node].has_profile = false;
    }
    profile->functions.count = kept;
    return NULL;
}
