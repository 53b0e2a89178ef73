#include "gen/finish.h"

#include "gen/contexts/preinline.h"
#include "sample/copy.h"
#include "sample/measure.h"
#include "sample/transform/transform.h"

enum { HOTTEST_CUTOFF = 100000 };

struct heat_thresholds {
    uint64_t hottest, hot, cold;
};

static struct pk_error *find_thresholds(const struct pk_builder *builder,
                                        struct heat_thresholds *thresholds) {
    const struct pk_gen_options *const options = builder->options;
    PK_CLEANUP(pk_summary_deinit) struct pk_summary summary = {0};
    PK_TRY(pk_sample_summarize(builder->profile, false, &summary));
    *thresholds = (struct heat_thresholds){pk_summary_threshold(&summary, HOTTEST_CUTOFF),
                                           options->hot_count, options->cold_count};
    if (thresholds->hot == PK_GEN_UNSET)
        thresholds->hot = pk_summary_threshold(&summary, options->hot_cutoff);
    if (thresholds->cold == PK_GEN_UNSET)
        thresholds->cold = pk_summary_threshold(&summary, options->cold_cutoff);
    return NULL;
}

static struct pk_error *finish_flat(struct pk_builder *builder) {
    if (!builder->options->trims_cold)
        return NULL;
    struct heat_thresholds thresholds;
    PK_TRY(find_thresholds(builder, &thresholds));
    return pk_sample_trim(builder->profile,
                          &(struct pk_sample_trimming){thresholds.cold, .trims = true},
                          builder->options->inputs.events.reporter);
}

static struct pk_error *finish_contexts(struct pk_builder *builder) {
    const struct pk_gen_options *const options = builder->options;
    struct heat_thresholds thresholds;
    PK_TRY(find_thresholds(builder, &thresholds));
    if (options->contexts.preinlining.is_enabled)
        PK_TRY(pk_preinline(builder, (struct pk_call_heat){thresholds.cold, thresholds.hottest}));
    const struct pk_sample_trimming trimming = {thresholds.hot, options->contexts.merges_cold,
                                                options->contexts.cold_frames, options->trims_cold,
                                                options->contexts.preinlining.is_enabled};
    PK_TRY(pk_sample_trim(builder->profile, &trimming, options->inputs.events.reporter));
    return options->contexts.nests
               ? pk_sample_nest(builder->profile, options->contexts.duplicates_into_base,
                                options->inputs.events.reporter)
               : NULL;
}

/* Every file has initialisers of these names, so their sum would describe none of them. */
static bool is_ambiguous(const struct pk_sample *profile, uint32_t name) {
    const struct pk_str text = pk_sample_name_text(profile, name);
    return pk_str_starts_with(text, "__cxx_global_var_init") ||
           pk_str_starts_with(text, "__tls_init");
}

static struct pk_error *copy_unambiguous(struct pk_sample_copier *copier, uint32_t source,
                                         uint32_t target) {
    const struct pk_sample_node *const from = &copier->from->nodes.items[source];
    copier->to->nodes.items[target].checksum = from->checksum;
    copier->to->nodes.items[target].attributes = from->attributes;
    pk_sample_add_totals(copier->to, target, from->total, from->head);
    PK_TRY(pk_sample_copy_rows(copier, source, target));
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(copier->from, source);
    for (size_t i = 0; i < inlinees.count; i++) {
        const struct pk_sample_node *const inlinee = &copier->from->nodes.items[inlinees.items[i]];
        if (is_ambiguous(copier->from, inlinee->name))
            continue;
        uint32_t name, copy;
        PK_TRY(pk_sample_copy_name(copier, inlinee->name, &name));
        PK_TRY(pk_sample_child(copier->to, target, inlinee->site, name, PK_SAMPLE_INLINED, &copy));
        PK_TRY(copy_unambiguous(copier, inlinees.items[i], copy));
    }
    return NULL;
}

static struct pk_error *drop_ambiguous(struct pk_sample *profile) {
    bool has_any = false;
    for (uint32_t name = 0; name < pk_sample_name_count(profile); name++)
        has_any |= is_ambiguous(profile, name);
    if (!has_any)
        return NULL;
    PK_CLEANUP(pk_sample_deinit) struct pk_sample kept = {0};
    PK_CLEANUP(pk_sample_copier_deinit) struct pk_sample_copier copier = {0};
    PK_TRY(pk_sample_copier_init(&copier, &kept, profile));
    for (size_t i = 0; i < profile->functions.count; i++) {
        const uint32_t source = profile->functions.items[i];
        if (is_ambiguous(profile, profile->nodes.items[source].name))
            continue;
        uint32_t target;
        PK_TRY(pk_sample_copy_path(&copier, source, PK_SAMPLE_MOST_FRAMES, &target));
        PK_TRY(copy_unambiguous(&copier, source, target));
    }
    return pk_sample_replace(profile, &kept);
}

static struct pk_error *list_symbols(struct pk_functions *functions, struct pk_sample *profile) {
    PK_TRY(pk_functions_find_all(functions));
    for (size_t i = 0; i < functions->items.count; i++)
        if (functions->items.items[i].first_range != PK_NONE)
            PK_TRY(pk_intern(&profile->symbols, functions->names.strings.items[i], &(uint32_t){0}));
    return NULL;
}

struct pk_error *pk_finish_profile(struct pk_builder *builder) {
    struct pk_sample *const profile = builder->profile;
    PK_TRY(profile->traits.has_contexts ? finish_contexts(builder) : finish_flat(builder));
    PK_TRY(drop_ambiguous(profile));
    if (builder->options->marks_all_inlined) {
        profile->traits.is_preinlined = true;
        for (size_t i = 0; i < profile->nodes.count; i++)
            profile->nodes.items[i].attributes |= PK_SAMPLE_SHOULD_BE_INLINED;
    }
    return builder->options->lists_symbols ? list_symbols(&builder->program->functions, profile)
                                           : NULL;
}

struct function_density {
    uint64_t samples, lines;
};

static double density_of(const struct function_density *function) {
    return (double)function->samples / (double)function->lines;
}

static int by_falling_density(const void *left, const void *right) {
    return (density_of(left) < density_of(right)) - (density_of(left) > density_of(right));
}

static void add_lines(const struct pk_sample *profile, uint32_t node,
                      struct function_density *sum) {
    const struct pk_sample_rows lines = pk_sample_rows(profile, PK_SAMPLE_LINES, node);
    sum->lines += lines.count;
    for (size_t i = 0; i < lines.count; i++)
        sum->samples = pk_saturating_add(sum->samples, lines.items[i].count);
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(profile, node);
    for (size_t i = 0; i < inlinees.count; i++)
        add_lines(profile, inlinees.items[i], sum);
}

struct pk_error *pk_profile_density(const struct pk_sample *profile, uint64_t cutoff,
                                    double *density) {
    PK_AUTO_VECTOR(struct function_density) functions = {0};
    PK_TRY(pk_vector_reserve(&functions, profile->functions.count));
    double all = 0;
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct function_density function = {0};
        add_lines(profile, profile->functions.items[i], &function);
        all += (double)function.samples;
        if (function.lines)
            functions.items[functions.count++] = function;
    }
    qsort(functions.items, functions.count, sizeof *functions.items, by_falling_density);
    double left = all * (double)cutoff / (double)PK_CUTOFF_SCALE;
    *density = 0;
    for (size_t i = 0; i < functions.count && left > 0; i++) {
        left -= (double)functions.items[i].samples;
        *density = density_of(&functions.items[i]);
    }
    return NULL;
}
