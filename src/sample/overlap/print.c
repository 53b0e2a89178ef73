/* What `overlap` says about two sample profiles. Scripts parse the text, so it is LLVM's. */
#include <inttypes.h>

#include "base/json.h"
#include "sample/merge/merge.h"
#include "sample/options.h"
#include "sample/overlap/overlap.h"
#include "sample/show/table.h"

#define BASE PK_OVERLAP_BASE
#define TEST PK_OVERLAP_TEST

static const char *const side_names[] = {"base", "test"};

struct sample_overlap_report {
    const struct pk_input *inputs;
    struct pk_sample profiles[PK_OVERLAP_SIDES];
    struct pk_sample_overlap overlap;
    PK_VECTOR(struct pk_pair) chosen; /* Places among the details, by falling base weight. */
    struct pk_writer scratch;
};

static void report_deinit(struct sample_overlap_report *report) {
    pk_sample_deinit(&report->profiles[BASE]);
    pk_sample_deinit(&report->profiles[TEST]);
    pk_sample_overlap_deinit(&report->overlap);
    pk_vector_deinit(&report->chosen);
    pk_writer_deinit(&report->scratch);
}

static struct pk_error *compare(struct sample_overlap_report *report,
                                const struct pk_sample_overlap_options *given,
                                const struct pk_reporter *reporter) {
    struct pk_sample *const profiles = report->profiles;
    uint64_t hot_thresholds[PK_OVERLAP_SIDES];
    for (size_t side = 0; side < PK_OVERLAP_SIDES; side++) {
        PK_TRY(
            pk_sample_load_as(&given->reading, &report->inputs[side], reporter, &profiles[side]));
        PK_TRY(pk_sample_find_threshold(&profiles[side], pk_summary_keeps_contexts(&given->reading),
                                        given->hot, &hot_thresholds[side]));
    }
    PK_TRY(pk_sample_check_alike(report->inputs[TEST].path, profiles[TEST].traits,
                                 report->inputs[BASE].path, profiles[BASE].traits));
    for (size_t side = 0; side < PK_OVERLAP_SIDES; side++)
        PK_TRY(pk_sample_resolve_hashes(&profiles[side], &profiles[!side], reporter));
    const struct pk_sample *const pair[] = {&profiles[BASE], &profiles[TEST]};
    return pk_sample_overlap(pair, hot_thresholds, &report->overlap);
}

static struct pk_str name_of(struct sample_overlap_report *report,
                             const struct pk_sample_function_overlap *function) {
    return pk_sample_context(&report->profiles[TEST], function->nodes[TEST], &report->scratch);
}

static struct pk_error *choose_details(struct sample_overlap_report *report,
                                       const struct pk_sample_overlap_options *given,
                                       const char *wanted) {
    const double low_similarity = pk_share(given->similarity_cutoff, PK_CUTOFF_SCALE);
    for (size_t i = 0; i < report->overlap.details.count; i++) {
        const struct pk_sample_function_overlap *const function = &report->overlap.details.items[i];
        if (function->max_test_count >= given->value_cutoff ||
            (function->nodes[BASE] != PK_NONE &&
             (function->agreement.similarity < low_similarity ||
              (wanted && pk_str_contains(name_of(report, function), pk_str_of(wanted))))))
            PK_TRY(pk_vector_push(&report->chosen,
                                  (struct pk_pair){~function->agreement.samples[BASE], i}));
    }
    return pk_sort_pairs(report->chosen.items, report->chosen.count);
}

static double overlap_of(const struct pk_sample_agreement *agreement) {
    return pk_share(agreement->common_samples, agreement->union_samples);
}

static double unique_share(const struct pk_sample_agreement *agreement, size_t side) {
    return pk_share(agreement->unique_samples[side], agreement->samples[side]);
}

static double common_share(const struct pk_sample_tally *tally) {
    return pk_share(tally->common, tally->common + tally->unique[BASE] + tally->unique[TEST]);
}

static void print_tally(const struct pk_sample_tally *tally, const char *title, const char *things,
                        struct pk_writer *out) {
    pk_write_format(out, "  %s overlap: %.3f%%\n", title, common_share(tally) * 100);
    pk_write_format(out, "    overlap %s: %" PRIu64 "\n", things, tally->common);
    for (size_t side = 0; side < PK_OVERLAP_SIDES; side++)
        pk_write_format(out, "    %s unique in %s profile: %" PRIu64 "\n", things, side_names[side],
                        tally->unique[side]);
}

static void print_program(const struct sample_overlap_report *report, struct pk_writer *out) {
    const struct pk_sample_agreement *const program = &report->overlap.program;
    pk_write_format(out,
                    "Profile overlap information for base_profile: %s and test_profile: %s\n"
                    "Program level:\n"
                    "  Whole program profile similarity: %.3f%%\n"
                    "  Whole program sample overlap: %.3f%%\n",
                    report->inputs[BASE].path, report->inputs[TEST].path, program->similarity * 100,
                    overlap_of(program) * 100);
    for (size_t side = 0; side < PK_OVERLAP_SIDES; side++)
        pk_write_format(out, "    percentage of samples unique in %s profile: %.3f%%\n",
                        side_names[side], unique_share(program, side) * 100);
    for (size_t side = 0; side < PK_OVERLAP_SIDES; side++)
        pk_write_format(out, "    total samples in %s profile: %" PRIu64 "\n", side_names[side],
                        program->samples[side]);
    print_tally(&report->overlap.functions, "Function", "functions", out);
    print_tally(&report->overlap.hot_functions, "Hot-function", "hot functions", out);
    print_tally(&report->overlap.hot_lines, "Hot-block", "hot blocks", out);
}

static void print_details(struct sample_overlap_report *report, struct pk_writer *out) {
    static const unsigned columns[] = {15, 30, 43, 53, 67, 81, 96, 111};
    static const char *const titles[] = {"Test weight",  "Similarity",     "Overlap",
                                         "Base unique",  "Test unique",    "Base samples",
                                         "Test samples", "Function name\n"};
    const uint64_t *const totals = report->overlap.program.samples;
    pk_write_text(out, "Function-level details:\n");
    struct pk_table_line line = pk_table_line(out, columns);
    pk_write_text(out, "Base weight");
    for (size_t i = 0; i < PK_COUNT_OF(titles); i++)
        pk_write_text(pk_next_cell(&line), titles[i]);
    for (size_t i = 0; i < report->chosen.count; i++) {
        const struct pk_sample_function_overlap *const function =
            &report->overlap.details.items[report->chosen.items[i].value];
        const struct pk_sample_agreement *const own = &function->agreement;
        const double shares[] = {pk_share(own->samples[BASE], totals[BASE]),
                                 pk_share(own->samples[TEST], totals[TEST]),
                                 own->similarity,
                                 overlap_of(own),
                                 unique_share(own, BASE),
                                 unique_share(own, TEST)};
        line = pk_table_line(out, columns);
        for (size_t j = 0; j < PK_COUNT_OF(shares); j++)
            pk_write_format(j ? pk_next_cell(&line) : out, "%.2f%%", shares[j] * 100);
        pk_write_decimal(pk_next_cell(&line), own->samples[BASE]);
        pk_write_decimal(pk_next_cell(&line), own->samples[TEST]);
        pk_write_str(pk_next_cell(&line), name_of(report, function));
        pk_write_char(out, '\n');
    }
}

static void print_text(struct sample_overlap_report *report, struct pk_writer *out) {
    const uint64_t *const totals = report->overlap.program.samples;
    for (size_t side = 0; side < PK_OVERLAP_SIDES; side++)
        if (!totals[side])
            pk_write_format(out, "Sum of sample counts for profile %s is 0.\n",
                            report->inputs[side].path);
    if (!totals[BASE] || !totals[TEST])
        return;
    print_program(report, out);
    if (report->chosen.count)
        print_details(report, out);
}

static void json_agreement(const struct pk_sample_agreement *agreement, struct pk_json *json) {
    pk_json_real(json, "similarity", agreement->similarity);
    pk_json_real(json, "overlap", overlap_of(agreement));
    pk_json_number(json, "base_samples", agreement->samples[BASE]);
    pk_json_number(json, "test_samples", agreement->samples[TEST]);
    pk_json_number(json, "base_unique_samples", agreement->unique_samples[BASE]);
    pk_json_number(json, "test_unique_samples", agreement->unique_samples[TEST]);
}

static void json_tally(const struct pk_sample_tally *tally, const char *key, struct pk_json *json) {
    pk_json_begin_object(json, key);
    pk_json_real(json, "overlap", common_share(tally));
    pk_json_number(json, "common", tally->common);
    pk_json_number(json, "base_unique", tally->unique[BASE]);
    pk_json_number(json, "test_unique", tally->unique[TEST]);
    pk_json_end_object(json);
}

static void print_json(struct sample_overlap_report *report, struct pk_json *json) {
    pk_json_begin_object(json, NULL);
    for (size_t side = 0; side < PK_OVERLAP_SIDES; side++)
        pk_json_string(json, side_names[side], pk_str_of(report->inputs[side].path));
    json_agreement(&report->overlap.program, json);
    json_tally(&report->overlap.functions, "functions", json);
    json_tally(&report->overlap.hot_functions, "hot_functions", json);
    json_tally(&report->overlap.hot_lines, "hot_blocks", json);
    pk_json_begin_array(json, "details");
    for (size_t i = 0; i < report->chosen.count; i++) {
        const struct pk_sample_function_overlap *const function =
            &report->overlap.details.items[report->chosen.items[i].value];
        pk_json_begin_object(json, NULL);
        pk_json_string(json, "name", name_of(report, function));
        json_agreement(&function->agreement, json);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
    pk_json_end_object(json);
}

struct pk_error *pk_sample_print_overlap(const struct pk_inspection *inspection,
                                         struct pk_writer *out) {
    PK_CLEANUP(report_deinit) struct sample_overlap_report report = {inspection->inputs};
    PK_TRY(compare(&report, inspection->options, inspection->reporter));
    PK_TRY(choose_details(&report, inspection->options, inspection->function));
    if (inspection->is_json)
        print_json(&report, &(struct pk_json){.out = out, .indent = 2});
    else
        print_text(&report, out);
    return pk_writer_flush(&report.scratch);
}

struct pk_error *pk_sample_measure_overlap(const struct pk_input *inputs,
                                           const struct pk_reporter *reporter, double *overlap) {
    PK_CLEANUP(report_deinit) struct sample_overlap_report report = {inputs};
    PK_TRY(compare(&report, &(const struct pk_sample_overlap_options){.hot.cutoff = PK_HOT_CUTOFF},
                   reporter));
    *overlap = report.overlap.program.similarity;
    return NULL;
}
