#include "sample/show/show.h"

#include <inttypes.h>

#include "sample/formats/encoders.h"
#include "sample/formats/formats.h"
#include "sample/options.h"
#include "sample/show/dump.h"
#include "sample/show/table.h"

struct report {
    const struct pk_sample_show_options *options;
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
        if (pk_str_contains(pk_sample_context(profile, functions[i], &report->scratch), text))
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
    struct pk_table_line line = pk_table_line(out, columns);
    for (size_t i = 0; i < PK_COUNT_OF(titles); i++)
        pk_write_text(pk_next_cell(&line), titles[i]);
    for (size_t i = 0; i < report->hot_listed; i++) {
        const uint32_t node = (uint32_t)report->hot.items[i].key;
        const uint64_t total = profile->nodes.items[node].total;
        line = pk_table_line(out, columns);
        pk_write_format(pk_next_cell(&line), "%" PRIu64 " (%.2f%%)", total,
                        report->total ? (double)total * 100 / (double)report->total : 0);
        pk_write_decimal(pk_next_cell(&line), report->hot.items[i].value);
        pk_write_decimal(pk_next_cell(&line), pk_sample_entry_count(profile, node));
        pk_sample_print_context(pk_next_cell(&line), profile, node);
        pk_write_char(out, '\n');
    }
}

static struct pk_error *print_text(const struct report *report, struct pk_writer *out) {
    for (size_t i = 0; i < report->shown.count; i++)
        pk_sample_dump_function(&report->profile, report->shown.items[i], out);
    if (report->function && !report->shown.count)
        pk_sample_dump_absent_function(out);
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
    pk_summary_write_cutoffs_json(summary, json);
    pk_json_end_object(json);
}

static void json_hot_functions(struct report *report, struct pk_json *json) {
    const struct pk_sample *const profile = &report->profile;
    pk_json_number(json, "hot_threshold", report->hot_threshold);
    pk_json_begin_array(json, "hot_functions");
    for (size_t i = 0; i < report->hot_listed; i++) {
        const uint32_t node = (uint32_t)report->hot.items[i].key;
        pk_json_begin_object(json, NULL);
        pk_json_string(json, "name", pk_sample_context(profile, node, &report->scratch));
        pk_json_number(json, "total", profile->nodes.items[node].total);
        pk_json_number(json, "max", report->hot.items[i].value);
        pk_json_number(json, "entry", pk_sample_entry_count(profile, node));
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
}

/* LLVM's array of functions; or, if more is asked for, an object that holds it. */
static void print_json(struct report *report, struct pk_json *json) {
    const struct pk_sample_show_options *const show = report->options;
    const bool is_object = show->summary || show->symbols || report->lists_hot;
    if (is_object)
        pk_json_begin_object(json, NULL);
    pk_json_begin_array(json, is_object ? "functions" : NULL);
    for (size_t i = 0; i < report->shown.count; i++)
        pk_sample_dump_function_json(&report->profile, report->shown.items[i],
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

static struct pk_error *show_profile(const struct pk_inspection *request,
                                     const struct pk_sample_show_options *show,
                                     struct pk_json *json) {
    const struct pk_reporter *const reporter = request->reporter;
    if (show->all_functions && request->function)
        pk_warn(reporter, pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                                       "--function is ignored: showing all functions"));
    PK_CLEANUP(report_deinit)
    struct report report = {.options = show,
                            .function = show->all_functions ? NULL : request->function,
                            .lists_hot = show->hot_functions || show->top};
    PK_TRY(pk_sample_load_as(&show->reading, request->inputs, reporter, &report.profile));
    PK_TRY(pk_sample_hottest_first(&report.profile, &report.hottest_first));
    PK_TRY(choose_functions(&report));
    if (report.function && !report.shown.count)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "give the mangled name, or a part of it",
                             "no function matches '%s'", report.function));
    if (show->summary || report.lists_hot)
        PK_TRY(
            pk_sample_ensure_summary(&report.profile, pk_summary_keeps_contexts(&show->reading)));
    if (report.lists_hot)
        PK_TRY(find_hot_functions(&report));
    if (request->is_json)
        print_json(&report, json);
    else
        PK_TRY(print_text(&report, json->out));
    return pk_writer_flush(&report.scratch);
}

static struct pk_error *show_sections(const struct pk_inspection *request, struct pk_json *json) {
    const char *const path = request->inputs[0].path;
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(&request->inputs[0], &file));
    const struct pk_format *const format = pk_detect_format(file.bytes);
    if (format->kind != &pk_sample_kind)
        return pk_error_wrong_format(path, file.bytes, &pk_sample_kind);
    PK_AUTO_FREE struct pk_sample_sections sections = {0};
    const bool has_sections = format == &pk_extbinary_format.common;
    if (has_sections)
        PK_TRY(pk_sample_read_sections(path, file.bytes, &sections));
    else
        pk_warn(request->reporter,
                pk_error_new(PK_ERROR_USAGE, pk_in_file(path), "leave out --show-sec-info-only",
                             "only the extbinary encoding has sections"));
    if (request->is_json)
        pk_sample_dump_sections_json(&sections, json);
    else if (has_sections)
        pk_sample_dump_sections(&sections, json->out);
    return NULL;
}

struct pk_error *pk_sample_show(const struct pk_inspection *inspection, struct pk_writer *out) {
    const struct pk_sample_show_options *const show = inspection->options;
    struct pk_json json = {.out = out, .indent = 2};
    return show->sections_only ? show_sections(inspection, &json)
                               : show_profile(inspection, show, &json);
}
