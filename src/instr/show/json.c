#include "base/json.h"
#include "base/number.h"
#include "instr/show/survey.h"

static void put_sites(const struct pk_survey *survey, const struct pk_instr_record *record,
                      enum pk_value_kind kind, struct pk_json *json) {
    static const char *const keys[PK_VALUE_KINDS] = {"indirect_calls", "memop_sizes", "vtables"};
    pk_json_begin_array(json, keys[kind]);
    for (uint32_t s = 0; s < record->site_counts[kind]; s++) {
        const struct pk_site site = pk_instr_site(survey->profile, record, kind, s);
        pk_json_begin_array(json, NULL);
        for (uint32_t i = 0; i < site.count; i++) {
            const struct pk_value value = site.values[i];
            pk_json_begin_object(json, NULL);
            if (kind == PK_VALUE_MEMOP_SIZE) {
                pk_json_number(json, "size", value.value);
            } else {
                pk_json_string(json, "name", pk_name_table_find(&survey->names, value.value));
                pk_json_hash(json, "md5", value.value);
            }
            pk_json_number(json, "count", value.count);
            pk_json_end_object(json);
        }
        pk_json_end_array(json);
    }
    pk_json_end_array(json);
}

static void put_function(const struct pk_survey *survey, const struct pk_instr_record *record,
                         struct pk_json *json) {
    const uint64_t *const counters = pk_instr_counters(survey->profile, record);
    pk_json_begin_object(json, NULL);
    pk_json_string(json, "name", record->name);
    pk_json_hash(json, "hash", record->hash);
    if (pk_instr_is_pseudo(survey->profile, record))
        pk_json_string(json, "pseudo", pk_str_of(counters[0] == PK_PSEUDO_HOT ? "hot" : "warm"));
    pk_json_begin_array(json, "counters");
    for (uint32_t i = 0; i < record->counter_count; i++)
        pk_json_number(json, NULL, counters[i]);
    pk_json_end_array(json);
    const struct pk_bytes bitmap = pk_instr_bitmap(survey->profile, record);
    if (bitmap.size) {
        pk_json_begin_array(json, "bitmap");
        for (size_t i = 0; i < bitmap.size; i++)
            pk_json_number(json, NULL, bitmap.data[i]);
        pk_json_end_array(json);
    }
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++)
        if (record->site_counts[kind])
            put_sites(survey, record, kind, json);
    pk_json_end_object(json);
}

static void put_identity(const struct pk_survey *survey, struct pk_json *json) {
    static const struct {
        uint64_t flag;
        const char *name;
    } flags[] = {
        {PK_VARIANT_CONTEXT_SENSITIVE, "context_sensitive"},
        {PK_VARIANT_ENTRY_FIRST, "entry_first"},
        {PK_VARIANT_LOOP_ENTRIES, "loop_entries"},
        {PK_VARIANT_BYTE_COVERAGE, "single_byte_coverage"},
        {PK_VARIANT_ENTRY_ONLY, "function_entry_only"},
        {PK_VARIANT_TEMPORAL, "temporal"},
    };
    const struct pk_instr_profile *const profile = survey->profile;
    const char *const binary_format = profile->sources.raw_versions ? "raw" : "indexed";
    pk_json_string(json, "format", pk_str_of(profile->sources.has_text ? "text" : binary_format));
    pk_json_number(json, "version", pk_survey_version(survey));
    pk_json_string(json, "instrumentation",
                   pk_str_of(profile->variant & PK_VARIANT_IR ? "ir" : "front-end"));
    pk_json_begin_array(json, "flags");
    for (size_t i = 0; i < PK_COUNT_OF(flags); i++)
        if (profile->variant & flags[i].flag)
            pk_json_string(json, NULL, pk_str_of(flags[i].name));
    pk_json_end_array(json);
}

static struct pk_error *put_build_ids(const struct pk_name_list *ids, struct pk_json *json) {
    pk_json_begin_array(json, "build_ids");
    for (size_t i = 0; i < ids->count; i++) {
        PK_CLEANUP(pk_writer_deinit) struct pk_writer hex = {0};
        pk_write_hex_bytes(&hex, pk_str_as_bytes(ids->items[i]));
        PK_TRY(pk_writer_flush(&hex));
        pk_json_string(json, NULL, pk_bytes_as_str(pk_writer_bytes(&hex)));
    }
    pk_json_end_array(json);
    return NULL;
}

static void put_summary(const struct pk_survey *survey, struct pk_json *json) {
    const struct pk_summary *const summary = &survey->summary;
    pk_json_begin_object(json, "summary");
    pk_json_number(json, "functions", summary->functions);
    pk_json_number(json, "blocks", summary->counts);
    pk_json_number(json, "total_count", summary->total);
    pk_json_number(json, "max_function_count", summary->max_function_count);
    pk_json_number(json, "max_internal_block_count", summary->max_internal_count);
    if (survey->options->detailed_summary)
        pk_summary_write_cutoffs_json(summary, json);
    pk_json_end_object(json);
}

static void put_brief(const struct pk_survey *survey, uint64_t number, struct pk_json *json) {
    const struct pk_instr_record *const record = &survey->profile->records.items[number];
    pk_json_begin_object(json, NULL);
    pk_json_string(json, "name", record->name);
    pk_json_number(json, "max_count", pk_instr_largest_counter(survey->profile, record));
    pk_json_end_object(json);
}

static void put_list(const struct pk_survey *survey, const char *key, const uint32_t *numbers,
                     size_t count, struct pk_json *json) {
    pk_json_begin_array(json, key);
    for (size_t i = 0; i < count; i++)
        put_brief(survey, numbers[i], json);
    pk_json_end_array(json);
}

static void put_hottest(const struct pk_survey *survey, const char *key, uint64_t most,
                        uint64_t threshold, struct pk_json *json) {
    const struct pk_pair *const hottest = survey->hottest.items;
    pk_json_begin_array(json, key);
    for (size_t i = 0; i < pk_min(most, survey->hottest.count) && ~hottest[i].key >= threshold; i++)
        put_brief(survey, hottest[i].value, json);
    pk_json_end_array(json);
}

static void put_traces(const struct pk_survey *survey, struct pk_json *json) {
    const struct pk_instr_profile *const profile = survey->profile;
    pk_json_number(json, "trace_stream_size", profile->trace_stream_size);
    pk_json_begin_array(json, "traces");
    for (size_t i = 0; i < profile->traces.count; i++) {
        const struct pk_trace *const trace = &profile->traces.items[i];
        pk_json_begin_object(json, NULL);
        pk_json_number(json, "weight", trace->weight);
        pk_json_begin_array(json, "functions");
        for (size_t j = 0; j < trace->functions.count; j++)
            pk_json_string(json, NULL,
                           pk_name_table_find(&survey->names, trace->functions.items[j]));
        pk_json_end_array(json);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
}

struct pk_error *pk_instr_show_json(const struct pk_instr_profile *profile,
                                    const struct pk_instr_show_options *options,
                                    struct pk_writer *out) {
    PK_CLEANUP(pk_survey_deinit) struct pk_survey survey = {0};
    PK_TRY(pk_survey_init(&survey, profile, options));
    struct pk_json json = {.out = out, .indent = 2};
    pk_json_begin_object(&json, NULL);
    put_identity(&survey, &json);
    PK_TRY(put_build_ids(&profile->build_ids, &json));
    put_summary(&survey, &json);
    if (options->all_functions || options->function) {
        pk_json_begin_array(&json, "functions");
        for (size_t i = 0; i < survey.detailed.count; i++)
            put_function(&survey, &profile->records.items[survey.detailed.items[i]], &json);
        pk_json_end_array(&json);
    }
    if (options->covered)
        put_list(&survey, "covered", survey.covered.items, survey.covered.count, &json);
    if (options->list_below_cutoff)
        put_list(&survey, "below_cutoff", survey.below_cutoff.items, survey.below_cutoff.count,
                 &json);
    if (options->top)
        put_hottest(&survey, "top", options->top, 0, &json);
    if (options->hot_functions) {
        pk_json_number(&json, "hot_threshold", survey.hot_threshold);
        put_hottest(&survey, "hot", UINT64_MAX, survey.hot_threshold, &json);
    }
    if (options->traces)
        put_traces(&survey, &json);
    pk_json_end_object(&json);
    return NULL;
}
