#include "sample/measure.h"

#include "sample/transform/transform.h"

/* Goes by node number, which is the order of memory. */
static struct pk_error *add_lines(const struct pk_sample *profile, struct pk_summary *summary) {
    PK_AUTO_FREE bool *is_counted = NULL;
    PK_TRY(pk_allocate(&is_counted, profile->nodes.count));
    for (size_t i = 0; i < profile->functions.count; i++)
        is_counted[profile->functions.items[i]] = true;
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        const struct pk_sample_node *const instance = &profile->nodes.items[node];
        if (instance->is_inlined)
            is_counted[node] = is_counted[instance->parent] &&
                               !(instance->attributes & PK_SAMPLE_DUPLICATED_INTO_BASE);
        if (!is_counted[node])
            continue;
        if (!instance->is_inlined)
            summary->max_function_count = pk_max(summary->max_function_count, instance->head);
        const struct pk_sample_rows lines = pk_sample_rows(profile, PK_SAMPLE_LINES, node);
        for (size_t i = 0; i < lines.count; i++)
            PK_TRY(pk_summary_add(summary, lines.items[i].count));
    }
    return NULL;
}

struct pk_error *pk_sample_summarize(const struct pk_sample *profile, bool keep_contexts,
                                     struct pk_summary *summary) {
    PK_CLEANUP(pk_sample_deinit) struct pk_sample contextless = {0};
    if (profile->traits.has_contexts && !keep_contexts) {
        PK_TRY(pk_sample_without_contexts(profile, NULL, &contextless));
        profile = &contextless;
    }
    summary->functions = profile->functions.count;
    PK_TRY(add_lines(profile, summary));
    return pk_summary_finish(summary, NULL, 0);
}

struct pk_error *pk_sample_ensure_summary(struct pk_sample *profile, bool keep_contexts) {
    if (profile->stated_summary)
        return NULL;
    PK_TRY(pk_allocate(&profile->stated_summary, 1));
    return pk_sample_summarize(profile, keep_contexts, profile->stated_summary);
}

uint64_t pk_sample_entry_count(const struct pk_sample *profile, uint32_t node) {
    const struct pk_sample_node *const nodes = profile->nodes.items;
    if (profile->traits.has_contexts && nodes[node].head)
        return nodes[node].head;
    const struct pk_sample_rows lines = pk_sample_rows(profile, PK_SAMPLE_LINES, node);
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(profile, node);
    uint64_t count = 0;
    if (lines.count && (!inlinees.count || lines.items[0].site < nodes[inlinees.items[0]].site)) {
        count = lines.items[0].count;
    } else {
        /* An indirect call may have been inlined as several direct ones. */
        for (size_t i = 0;
             i < inlinees.count && nodes[inlinees.items[i]].site == nodes[inlinees.items[0]].site;
             i++)
            count = pk_saturating_add(count, pk_sample_entry_count(profile, inlinees.items[i]));
    }
    return count ? count : nodes[node].total > 0;
}

struct pk_sample_line_stats pk_sample_line_stats(const struct pk_sample *profile, uint32_t node,
                                                 uint64_t hot_threshold) {
    struct pk_sample_line_stats stats = {0};
    const struct pk_sample_rows lines = pk_sample_rows(profile, PK_SAMPLE_LINES, node);
    for (size_t i = 0; i < lines.count; i++) {
        stats.sum = pk_saturating_add(stats.sum, lines.items[i].count);
        stats.max = pk_max(stats.max, lines.items[i].count);
        stats.hot_lines += lines.items[i].count >= hot_threshold;
    }
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(profile, node);
    for (size_t i = 0; i < inlinees.count; i++) {
        const struct pk_sample_line_stats inner =
            pk_sample_line_stats(profile, inlinees.items[i], hot_threshold);
        stats.sum = pk_saturating_add(stats.sum, inner.sum);
        stats.max = pk_max(stats.max, inner.max);
        stats.hot_lines += inner.hot_lines;
    }
    return stats;
}

struct pk_error *pk_sample_find_threshold(struct pk_sample *profile, bool keep_contexts,
                                          struct pk_sample_threshold threshold, uint64_t *count) {
    if (threshold.count.given || !threshold.cutoff) {
        *count = threshold.count.given ? threshold.count.value : UINT64_MAX;
        return NULL;
    }
    PK_TRY(pk_sample_ensure_summary(profile, keep_contexts));
    *count = pk_summary_threshold(profile->stated_summary, threshold.cutoff);
    return NULL;
}
