#include <inttypes.h>

#include "base/number.h"
#include "instr/formats/text/format.h"
#include "instr/show/survey.h"

/* The order in which the kinds are printed. */
static const struct {
    enum pk_value_kind kind;
    const char *site_count, *results, *statistics;
} kinds[PK_VALUE_KINDS] = {
    {PK_VALUE_CALL_TARGET, "Indirect Call Site Count", "Indirect Target Results",
     "indirect call sites"},
    {PK_VALUE_VTABLE, "Number of instrumented vtables", "VTable Results", "vtable"},
    {PK_VALUE_MEMOP_SIZE, "Number of Memory Intrinsics Calls", "Memory Intrinsic Size Results",
     "memory intrinsic calls sizes"},
};

static const struct pk_instr_record *record_at(const struct pk_survey *survey, uint64_t number) {
    return &survey->profile->records.items[number];
}

static void print_name(struct pk_writer *out, const char *before, struct pk_str name,
                       const char *after) {
    pk_write_text(out, before);
    pk_write_str(out, name);
    pk_write_text(out, after);
}

static void print_site(const struct pk_survey *survey, struct pk_site site, uint32_t number,
                       enum pk_value_kind kind, struct pk_writer *out) {
    uint64_t total = 0;
    for (uint32_t i = 0; i < site.count; i++)
        total = pk_saturating_add(total, site.values[i].count);
    for (uint32_t i = 0; i < site.count; i++) {
        const struct pk_value value = site.values[i];
        pk_write_format(out, "\t[ %2" PRIu32 ", ", number);
        if (kind == PK_VALUE_MEMOP_SIZE)
            pk_write_format(out, "%4" PRIu64, value.value);
        else
            pk_write_str(out, pk_name_table_find(&survey->names, value.value));
        pk_write_format(out, ", %10" PRIu64 " ] (%.2f%%)\n", value.count,
                        (double)value.count * 100.0 / (double)pk_max(total, 1));
    }
}

static bool prints_kind(const struct pk_survey *survey, const struct pk_instr_record *record,
                        enum pk_value_kind kind) {
    return survey->options->values[kind] &&
           (kind != PK_VALUE_MEMOP_SIZE || record->site_counts[kind]);
}

static void print_function(const struct pk_survey *survey, const struct pk_instr_record *record,
                           struct pk_writer *out) {
    const struct pk_instr_profile *const profile = survey->profile;
    const uint64_t *const counters = pk_instr_counters(profile, record);
    print_name(out, "  ", record->name, ":\n");
    pk_write_format(out, "    Hash: 0x%016" PRIx64 "\n    Counters: %" PRIu32, record->hash,
                    record->counter_count);
    if (pk_instr_is_pseudo(profile, record)) {
        pk_write_text(out,
                      counters[0] == PK_PSEUDO_HOT ? "    <PseudoHot>\n" : "    <PseudoWarm>\n");
        return;
    }
    pk_write_char(out, '\n');
    const uint32_t first_block = profile->variant & PK_VARIANT_IR ? 0 : 1;
    if (first_block)
        pk_write_format(out, "    Function count: %" PRIu64 "\n", counters[0]);
    for (size_t k = 0; k < PK_VALUE_KINDS; k++)
        if (prints_kind(survey, record, kinds[k].kind))
            pk_write_format(out, "    %s: %" PRIu32 "\n", kinds[k].site_count,
                            record->site_counts[kinds[k].kind]);
    if (survey->options->counts) {
        pk_write_text(out, "    Block counts: [");
        for (uint32_t i = first_block; i < record->counter_count; i++) {
            pk_write_text(out, i > first_block ? ", " : "");
            pk_write_decimal(out, counters[i]);
        }
        pk_write_text(out, "]\n");
    }
    for (size_t k = 0; k < PK_VALUE_KINDS; k++) {
        const enum pk_value_kind kind = kinds[k].kind;
        if (!prints_kind(survey, record, kind))
            continue;
        pk_write_format(out, "    %s:\n", kinds[k].results);
        for (uint32_t site = 0; site < record->site_counts[kind]; site++)
            print_site(survey, pk_instr_site(profile, record, kind, site), site, kind, out);
    }
}

static struct pk_error *print_site_statistics(const struct pk_survey *survey,
                                              enum pk_value_kind kind, struct pk_writer *out) {
    PK_CLEANUP(pk_map_deinit) struct pk_map sites_by_size = {0};
    uint64_t sites = 0, used_sites = 0, values = 0;
    for (size_t i = 0; i < survey->detailed.count; i++) {
        const struct pk_instr_record *const record = record_at(survey, survey->detailed.items[i]);
        if (pk_instr_is_pseudo(survey->profile, record))
            continue;
        for (uint32_t site = 0; site < record->site_counts[kind]; site++, sites++) {
            const uint32_t size = pk_instr_site(survey->profile, record, kind, site).count;
            values += size;
            used_sites += size > 0;
            if (size)
                PK_TRY(pk_map_add(&sites_by_size, size, 1));
        }
    }
    PK_TRY(pk_sort_pairs(sites_by_size.pairs.items, sites_by_size.pairs.count));
    pk_write_format(out,
                    "  Total number of sites: %" PRIu64 "\n"
                    "  Total number of sites with values: %" PRIu64 "\n"
                    "  Total number of profiled values: %" PRIu64 "\n"
                    "  Value sites histogram:\n\tNumTargets, SiteCount\n",
                    sites, used_sites, values);
    for (size_t i = 0; i < sites_by_size.pairs.count; i++)
        pk_write_format(out, "\t%" PRIu64 ", %" PRIu64 "\n", sites_by_size.pairs.items[i].key,
                        sites_by_size.pairs.items[i].value);
    return NULL;
}

static void print_below_cutoff(const struct pk_survey *survey, struct pk_writer *out) {
    for (size_t i = 0; i < survey->below_cutoff.count; i++) {
        const struct pk_instr_record *const record =
            record_at(survey, survey->below_cutoff.items[i]);
        uint64_t total = 0;
        for (uint32_t j = 0; j < record->counter_count; j++)
            total = pk_saturating_add(total, pk_instr_counters(survey->profile, record)[j]);
        print_name(out, "  ", record->name, "");
        pk_write_format(out, ": (Max = %" PRIu64 " Sum = %" PRIu64 ")\n",
                        pk_instr_largest_counter(survey->profile, record), total);
    }
}

static void print_totals(const struct pk_survey *survey, struct pk_writer *out) {
    const struct pk_instr_show_options *const options = survey->options;
    const uint64_t variant = survey->profile->variant;
    if (variant & PK_VARIANT_IR)
        pk_write_format(
            out, "Instrumentation level: IR  entry_first = %d  instrument_loop_entries = %d\n",
            !!(variant & PK_VARIANT_ENTRY_FIRST), !!(variant & PK_VARIANT_LOOP_ENTRIES));
    else
        pk_write_text(out, "Instrumentation level: Front-end\n");
    if (options->all_functions || options->function)
        pk_write_format(out, "Functions shown: %zu\n", survey->detailed.count);
    pk_summary_print_totals(&survey->summary, out);
    if (options->value_cutoff)
        pk_write_format(out,
                        "Number of functions with maximum count (< %" PRIu64 "): %zu\n"
                        "Number of functions with maximum count (>= %" PRIu64 "): %" PRIu64 "\n",
                        options->value_cutoff, survey->below_cutoff.count, options->value_cutoff,
                        survey->summary.functions - survey->below_cutoff.count);
}

static void print_hottest(const struct pk_survey *survey, struct pk_writer *out) {
    const struct pk_pair *const hottest = survey->hottest.items;
    const uint64_t top = survey->options->top;
    if (top)
        pk_write_format(out, "Top %" PRIu64 " functions with the largest internal block counts: \n",
                        top);
    for (size_t i = 0; i < pk_min(top, survey->hottest.count); i++) {
        print_name(out, "  ", record_at(survey, hottest[i].value)->name, "");
        pk_write_format(out, ", max count = %" PRIu64 "\n", ~hottest[i].key);
    }
    if (!survey->options->hot_functions)
        return;
    pk_write_format(out, "# Hot count threshold: %" PRIu64 "\n", survey->hot_threshold);
    for (size_t i = 0; i < survey->hottest.count && ~hottest[i].key >= survey->hot_threshold; i++)
        print_name(out, "", record_at(survey, hottest[i].value)->name, "\n");
}

static void print_traces(const struct pk_survey *survey, struct pk_writer *out) {
    const struct pk_instr_profile *const profile = survey->profile;
    pk_write_format(out, "Temporal Profile Traces (samples=%zu seen=%" PRIu64 "):\n",
                    profile->traces.count, profile->trace_stream_size);
    for (size_t i = 0; i < profile->traces.count; i++) {
        const struct pk_trace *const trace = &profile->traces.items[i];
        pk_write_format(out, "  Temporal Profile Trace %zu (weight=%" PRIu64 " count=%zu):\n", i,
                        trace->weight, trace->functions.count);
        for (size_t j = 0; j < trace->functions.count; j++)
            print_name(out, "    ", pk_name_table_find(&survey->names, trace->functions.items[j]),
                       "\n");
    }
}

static void print_identity(const struct pk_survey *survey, struct pk_writer *out) {
    const struct pk_instr_profile *const profile = survey->profile;
    if (survey->options->build_ids &&
        (profile->build_ids.count || profile->sources.indexed_versions))
        pk_write_text(out, "Binary IDs: \n");
    for (size_t i = 0; survey->options->build_ids && i < profile->build_ids.count; i++) {
        pk_write_hex_bytes(out, pk_str_as_bytes(profile->build_ids.items[i]));
        pk_write_char(out, '\n');
    }
    /* For a raw profile LLVM prints the whole word, flags and all. */
    if (survey->options->version)
        pk_write_format(out, "Profile version: %" PRIu64 "\n",
                        pk_survey_version(survey) |
                            (profile->sources.raw_versions ? profile->variant : 0));
}

static struct pk_error *print_report(const struct pk_survey *survey, struct pk_writer *out) {
    const struct pk_instr_show_options *const options = survey->options;
    if (options->list_below_cutoff)
        print_below_cutoff(survey, out);
    pk_write_text(out, survey->detailed.count ? "Counters:\n" : "");
    for (size_t i = 0; i < survey->detailed.count; i++)
        print_function(survey, record_at(survey, survey->detailed.items[i]), out);
    print_totals(survey, out);
    print_hottest(survey, out);
    for (size_t k = 0; survey->detailed.count && k < PK_VALUE_KINDS; k++) {
        if (options->values[kinds[k].kind]) {
            pk_write_format(out, "Statistics for %s profile:\n", kinds[k].statistics);
            PK_TRY(print_site_statistics(survey, kinds[k].kind, out));
        }
    }
    if (options->detailed_summary)
        pk_summary_print_entries(&survey->summary, out);
    print_identity(survey, out);
    if (options->traces)
        print_traces(survey, out);
    return NULL;
}

struct pk_error *pk_instr_show_text(const struct pk_instr_profile *profile,
                                    const struct pk_instr_show_options *options,
                                    struct pk_writer *out) {
    PK_CLEANUP(pk_survey_deinit) struct pk_survey survey = {0};
    PK_TRY(pk_survey_init(&survey, profile, options));
    if (options->as_text_profile) {
        pk_write_text(out, profile->variant & PK_VARIANT_IR ? ":ir\n" : "");
        for (size_t i = 0; i < survey.detailed.count; i++)
            pk_instr_text_write_record(profile, record_at(&survey, survey.detailed.items[i]),
                                       &survey.names, out);
    } else if (options->list_below_cutoff) {
        pk_write_format(out,
                        "The list of functions with the maximum counter less than %" PRIu64 ":\n",
                        options->value_cutoff);
    }
    for (size_t i = 0; i < survey.covered.count; i++)
        print_name(out, "", record_at(&survey, survey.covered.items[i])->name, "\n");
    return options->as_text_profile || options->covered ? NULL : print_report(&survey, out);
}
