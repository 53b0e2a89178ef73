/* `profkit show` for sample profiles. */
#include <inttypes.h>

#include "cli/sample/dump.h"
#include "profile/format.h"
#include "sample/measure.h"
#include "sample/overlap/overlap.h"
#include "sample/write.h"

struct sample_show_options {
    bool all_functions, summary, hot_functions, symbols, sections_only;
    uint64_t top;
    struct sample_reading reading;
};

#define FIELD(name) STORED_IN(struct sample_show_options, name)

static const struct option options[] = {
    {"all-functions", "Print every function (default), even with --function", FIELD(all_functions)},
    {"detailed-summary", "Print the totals, and the count at each cutoff", FIELD(summary)},
    {"hot-func-list", "List the functions that have a hot line", FIELD(hot_functions)},
    {"topn", "List only the N hottest of those", FIELD(top)},
    {"show-prof-sym-list", "Print the symbol list", FIELD(symbols)},
    {"show-sec-info-only", "Print only the section table of an extbinary file",
     FIELD(sections_only)},
    SAMPLE_READING_OPTIONS(struct sample_show_options),
    {0},
};

static const struct option_group group = {"Options for sample profiles", options,
                                          sizeof(struct sample_show_options)};

struct report {
    const struct sample_show_options *options;
    const char *function; /* Null for all. */
    struct pk_sample profile;
    uint32_t *hottest_first;
    PK_VECTOR(uint32_t) shown;
    struct pk_writer scratch;

    bool lists_hot;
    uint64_t hot_threshold;
    PK_VECTOR(struct pk_pair) hot; /* Nodes, with their largest counts. */
    size_t hot_listed;
    uint64_t hot_total, total;
};

static void report_deinit(struct report *report) {
    pk_sample_deinit(&report->profile);
    free(report->hottest_first);
    pk_vector_deinit(&report->shown);
    pk_writer_deinit(&report->scratch);
    pk_vector_deinit(&report->hot);
}

/* The function or the contexts of that very name; failing that, whatever contains the text. */
static struct pk_error *choose_functions(struct report *report) {
    const struct pk_sample *const profile = &report->profile;
    const uint32_t *const functions = report->hottest_first;
    if (!report->function)
        return pk_vector_append(&report->shown, functions, profile->functions.count);
    const struct pk_str text = pk_str_of(report->function);
    const uint32_t name = pk_sample_find_name(profile, text);
    for (size_t i = 0; i < profile->functions.count; i++)
        if (profile->nodes.items[functions[i]].name == name)
            PK_TRY(pk_vector_push(&report->shown, functions[i]));
    if (report->shown.count)
        return NULL;
    for (size_t i = 0; i < profile->functions.count; i++)
        if (pk_str_contains(context_of(profile, functions[i], &report->scratch), text))
            PK_TRY(pk_vector_push(&report->shown, functions[i]));
    return NULL;
}

static struct pk_error *find_hot_functions(struct report *report) {
    const struct pk_sample *const profile = &report->profile;
    report->hot_threshold = pk_summary_threshold(profile->stated_summary, PK_HOT_CUTOFF);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const uint32_t node = report->hottest_first[i];
        const uint64_t total = profile->nodes.items[node].total;
        const uint64_t max = pk_sample_line_stats(profile, node, 0).max;
        report->total = pk_saturating_add(report->total, total);
        if (max >= report->hot_threshold) {
            report->hot_total = pk_saturating_add(report->hot_total, total);
            PK_TRY(pk_vector_push(&report->hot, (struct pk_pair){node, max}));
        }
    }
    const uint64_t top = report->options->top;
    report->hot_listed = top ? pk_min(top, report->hot.count) : report->hot.count;
    return NULL;
}

static void print_hot_functions(const struct report *report, struct pk_writer *out) {
    static const unsigned columns[] = {0, 24, 42, 58};
    static const char *const titles[] = {"Total sample (%)", "Max sample", "Entry sample",
                                         "Function name\n"};
    const struct pk_sample *const profile = &report->profile;
    pk_write_format(out,
                    "%zu out of %zu functions with profile (%.2f%%) are considered hot functions "
                    "(max sample >= %" PRIu64 ").\n",
                    report->hot.count, profile->functions.count,
                    pk_share(report->hot.count, profile->functions.count) * 100,
                    report->hot_threshold);
    pk_write_format(
        out, "%" PRIu64 " out of %" PRIu64 " profile counts (%.2f%%) are from hot functions.\n",
        report->hot_total, report->total, pk_share(report->hot_total, report->total) * 100);
    struct table_line line = begin_table_line(out, columns);
    for (size_t i = 0; i < PK_COUNT_OF(titles); i++)
        pk_write_text(next_cell(&line), titles[i]);
    for (size_t i = 0; i < report->hot_listed; i++) {
        const uint32_t node = (uint32_t)report->hot.items[i].key;
        const uint64_t total = profile->nodes.items[node].total;
        line = begin_table_line(out, columns);
        pk_write_format(next_cell(&line), "%" PRIu64 " (%.2f%%)", total,
                        report->total ? (double)total * 100 / (double)report->total : 0);
        pk_write_decimal(next_cell(&line), report->hot.items[i].value);
        pk_write_decimal(next_cell(&line), pk_sample_entry_count(profile, node));
        pk_sample_print_context(next_cell(&line), profile, node);
        pk_write_char(out, '\n');
    }
}

static struct pk_error *print_text(const struct report *report, struct pk_writer *out) {
    for (size_t i = 0; i < report->shown.count; i++)
        dump_function(&report->profile, report->shown.items[i], out);
    if (report->function && !report->shown.count)
        dump_absent_function(out);
    if (report->options->symbols) {
        pk_write_text(out, "======== Dump profile symbol list ========\n");
        PK_TRY(pk_sample_write_symbols(&report->profile, '\n', out));
    }
    if (report->options->summary) {
        pk_summary_print_totals(report->profile.stated_summary, out);
        pk_summary_print_entries(report->profile.stated_summary, out);
    }
    if (report->lists_hot)
        print_hot_functions(report, out);
    return NULL;
}

static void json_summary(const struct pk_summary *summary, struct pk_json *json) {
    pk_json_begin_object(json, "summary");
    pk_json_number(json, "functions", summary->functions);
    pk_json_number(json, "max_function_count", summary->max_function_count);
    pk_json_number(json, "max_block_count", summary->max_count);
    pk_json_number(json, "blocks", summary->counts);
    pk_json_number(json, "total_count", summary->total);
    pk_json_begin_array(json, "cutoffs");
    for (size_t i = 0; i < summary->entries.count; i++) {
        pk_json_begin_object(json, NULL);
        pk_json_number(json, "cutoff", summary->entries.items[i].cutoff);
        pk_json_number(json, "min_count", summary->entries.items[i].min_count);
        pk_json_number(json, "blocks", summary->entries.items[i].count_of_counts);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
    pk_json_end_object(json);
}

static void json_hot_functions(struct report *report, struct pk_json *json) {
    const struct pk_sample *const profile = &report->profile;
    pk_json_number(json, "hot_threshold", report->hot_threshold);
    pk_json_begin_array(json, "hot_functions");
    for (size_t i = 0; i < report->hot_listed; i++) {
        const uint32_t node = (uint32_t)report->hot.items[i].key;
        pk_json_begin_object(json, NULL);
        pk_json_string(json, "name", context_of(profile, node, &report->scratch));
        pk_json_number(json, "total", profile->nodes.items[node].total);
        pk_json_number(json, "max", report->hot.items[i].value);
        pk_json_number(json, "entry", pk_sample_entry_count(profile, node));
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
}

/* LLVM's array of functions; or, if more is asked for, an object that holds it. */
static void print_json(struct report *report, struct pk_json *json) {
    const struct sample_show_options *const show = report->options;
    const bool is_object = show->summary || show->symbols || report->lists_hot;
    if (is_object)
        pk_json_begin_object(json, NULL);
    pk_json_begin_array(json, is_object ? "functions" : NULL);
    for (size_t i = 0; i < report->shown.count; i++)
        dump_function_json(&report->profile, report->shown.items[i],
                           is_object || report->function ? &report->scratch : NULL, json);
    pk_json_end_array(json);
    if (show->symbols) {
        pk_json_begin_array(json, "symbols");
        for (size_t i = 0; i < report->profile.symbols.strings.count; i++)
            pk_json_string(json, NULL, report->profile.symbols.strings.items[i]);
        pk_json_end_array(json);
    }
    if (show->summary)
        json_summary(report->profile.stated_summary, json);
    if (report->lists_hot)
        json_hot_functions(report, json);
    if (is_object)
        pk_json_end_object(json);
}

static struct pk_error *show_profile(const struct kind_request *request,
                                     const struct sample_show_options *show, struct pk_json *json) {
    const struct pk_reporter *const reporter = request->job.reporter;
    if (show->all_functions && request->function)
        pk_warn(reporter, usage_error(NULL, "--function is ignored: showing all functions"));
    PK_CLEANUP(report_deinit)
    struct report report = {.options = show,
                            .function = show->all_functions ? NULL : request->function,
                            .lists_hot = show->hot_functions || show->top};
    const struct pk_sample_read_options reading = sample_read_options(&show->reading, reporter);
    PK_TRY(pk_sample_load(&request->job.inputs[0], &reading, &report.profile));
    PK_TRY(pk_sample_hottest_first(&report.profile, &report.hottest_first));
    PK_TRY(choose_functions(&report));
    if (report.function && !report.shown.count)
        pk_warn(reporter, usage_error("give the mangled name, or a part of it",
                                      "no function matches '%s'", report.function));
    if (show->summary || report.lists_hot)
        PK_TRY(pk_sample_ensure_summary(&report.profile, summary_keeps_contexts(&show->reading)));
    if (report.lists_hot)
        PK_TRY(find_hot_functions(&report));
    if (request->show_format == SHOW_JSON)
        print_json(&report, json);
    else
        PK_TRY(print_text(&report, json->out));
    return pk_writer_flush(&report.scratch);
}

static struct pk_error *show_sections(const struct kind_request *request, struct pk_json *json) {
    const char *const path = request->job.inputs[0].path;
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(&request->job.inputs[0], &file));
    if (pk_format_kind(pk_detect_format(file.bytes)) != PK_KIND_SAMPLE)
        return pk_error_wrong_format(path, file.bytes, PK_KIND_SAMPLE);
    PK_AUTO_FREE struct pk_sample_sections sections = {0};
    const bool has_sections = pk_sample_is_extbinary(file.bytes);
    if (has_sections)
        PK_TRY(pk_sample_read_sections(path, file.bytes, &sections));
    else
        pk_warn(request->job.reporter,
                pk_error_new(PK_ERROR_USAGE, pk_in_file(path), "leave out --show-sec-info-only",
                             "only the extbinary encoding has sections"));
    if (request->show_format == SHOW_JSON)
        dump_sections_json(&sections, json);
    else if (has_sections)
        dump_sections(&sections, json->out);
    return NULL;
}

static struct pk_error *run(const struct kind_request *request, const void *values) {
    const struct sample_show_options *const show = values;
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, request->output));
    struct pk_json json = {.out = &output.writer, .indent = 2};
    PK_TRY(show->sections_only ? show_sections(request, &json)
                               : show_profile(request, show, &json));
    return pk_output_commit(&output);
}

const struct kind_handler sample_show = {&group, run};
