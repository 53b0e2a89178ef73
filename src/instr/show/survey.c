#include "instr/show/survey.h"

static struct pk_error *classify(struct pk_survey *survey, uint32_t number) {
    const struct pk_instr_profile *const profile = survey->profile;
    const struct pk_instr_show_options *const options = survey->options;
    const struct pk_instr_record *const record = &profile->records.items[number];
    const bool is_chosen =
        options->all_functions ||
        (options->function && pk_str_contains(record->name, pk_str_of(options->function)));
    const uint64_t largest = pk_instr_largest_counter(profile, record);
    PK_TRY(pk_instr_summarize(profile, record, &survey->summary));
    if (options->covered && largest)
        PK_TRY(pk_vector_push(&survey->covered, number));

    if (!options->as_text_profile && !pk_instr_is_pseudo(profile, record)) {
        if (largest < options->value_cutoff)
            return pk_vector_push(&survey->below_cutoff, number);
        if (options->list_below_cutoff)
            return NULL;
        if (options->top || options->hot_functions)
            PK_TRY(pk_vector_push(&survey->hottest, (struct pk_pair){~largest, number}));
    }
    return is_chosen ? pk_vector_push(&survey->detailed, number) : NULL;
}

struct pk_error *pk_survey_init(struct pk_survey *survey, const struct pk_instr_profile *profile,
                                const struct pk_instr_show_options *options) {
    *survey = (struct pk_survey){.profile = profile, .options = options};
    for (uint32_t i = 0; i < profile->records.count; i++)
        if (pk_instr_is_of_pass(profile, &profile->records.items[i], options->context_sensitive))
            PK_TRY(classify(survey, i));
    PK_TRY(pk_sort_pairs(survey->hottest.items, survey->hottest.count));
    PK_TRY(pk_summary_finish(&survey->summary, options->cutoffs, options->cutoff_count));
    survey->hot_threshold = pk_summary_threshold(&survey->summary, PK_HOT_CUTOFF);
    if ((survey->detailed.count && profile->values.count) || options->traces)
        PK_TRY(pk_name_table_add_profile(&survey->names, profile));
    return NULL;
}

uint32_t pk_survey_version(const struct pk_survey *survey) {
    const struct pk_instr_sources sources = survey->profile->sources;
    const uint32_t versions = sources.raw_versions | sources.indexed_versions;
    return versions ? (uint32_t)__builtin_ctz(versions) : 0;
}

void pk_survey_deinit(struct pk_survey *survey) {
    pk_summary_deinit(&survey->summary);
    pk_name_table_deinit(&survey->names);
    pk_vector_deinit(&survey->detailed);
    pk_vector_deinit(&survey->covered);
    pk_vector_deinit(&survey->below_cutoff);
    pk_vector_deinit(&survey->hottest);
}
