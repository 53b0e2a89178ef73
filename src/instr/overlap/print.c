#include <inttypes.h>

#include "base/json.h"
#include "instr/merge/finish.h"
#include "instr/overlap/overlap.h"
#include "instr/read.h"

static const struct {
    const char *title, *key;
} measures[PK_OVERLAP_MEASURES] = {
    {"Edge", "edges"},
    {"IndirectCall", "indirect_calls"},
    {"MemOP", "memop_sizes"},
    {"VTable", "vtables"},
};

static bool is_measured(const struct pk_overlap *overlap, size_t measure) {
    return measure == PK_OVERLAP_COUNTERS || overlap->base.of[measure] >= 1 ||
           overlap->test.of[measure] >= 1;
}

static void print_figures(const struct pk_overlap *overlap, struct pk_writer *out) {
    const char *const entries = overlap->function ? "edge counters" : "functions";
    pk_write_format(out, "  # of %s overlap: %" PRIu64 "\n", entries, overlap->common.entries);
    if (overlap->mismatched.entries)
        pk_write_format(out, "  # of %s mismatch: %" PRIu64 "\n", entries,
                        overlap->mismatched.entries);
    if (overlap->only_in_test.entries)
        pk_write_format(out, "  # of %s only in test_profile: %" PRIu64 "\n", entries,
                        overlap->only_in_test.entries);
    for (size_t m = 0; m < PK_OVERLAP_MEASURES; m++) {
        const char *const title = measures[m].title;
        if (!is_measured(overlap, m))
            continue;
        pk_write_format(out, "  %s profile overlap: %.3f%%\n", title, overlap->common.of[m] * 100);
        if (overlap->mismatched.entries)
            pk_write_format(out, "  Mismatched count percentage (%s): %.3f%%\n", title,
                            overlap->mismatched.of[m] * 100);
        if (overlap->only_in_test.entries)
            pk_write_format(out, "  Percentage of %s profile only in test_profile: %.3f%%\n", title,
                            overlap->only_in_test.of[m] * 100);
        pk_write_format(out, "  %s profile base count sum: %.0f\n", title, overlap->base.of[m]);
        pk_write_format(out, "  %s profile test count sum: %.0f\n", title, overlap->test.of[m]);
    }
}

static void print_text(const struct pk_overlap_report *report, const char *base_path,
                       const char *test_path, struct pk_writer *out) {
    const bool base_is_empty = report->program.base.of[PK_OVERLAP_COUNTERS] < 1;
    if (base_is_empty || report->program.test.of[PK_OVERLAP_COUNTERS] < 1) {
        pk_write_format(out, "Sum of edge counts for profile %s is 0.\n",
                        base_is_empty ? base_path : test_path);
        return;
    }
    for (size_t i = 0; i < report->functions.count; i++) {
        const struct pk_overlap *const overlap = &report->functions.items[i];
        pk_write_text(out, "Function level:\n  Function: ");
        pk_write_str(out, overlap->function->name);
        pk_write_format(out, " (Hash=%" PRIu64 ")\n", overlap->function->hash);
        print_figures(overlap, out);
    }
    pk_write_format(out,
                    "Profile overlap information for base_profile: %s and test_profile: %s\n"
                    "Program level:\n",
                    base_path, test_path);
    print_figures(&report->program, out);
}

static void put_figures(const struct pk_overlap *overlap, struct pk_json *json) {
    for (size_t m = 0; m < PK_OVERLAP_MEASURES; m++) {
        if (!is_measured(overlap, m))
            continue;
        pk_json_begin_object(json, measures[m].key);
        pk_json_real(json, "overlap", overlap->common.of[m]);
        if (!overlap->function) {
            pk_json_real(json, "mismatched", overlap->mismatched.of[m]);
            pk_json_real(json, "only_in_test", overlap->only_in_test.of[m]);
        }
        pk_json_real(json, "base_total", overlap->base.of[m]);
        pk_json_real(json, "test_total", overlap->test.of[m]);
        pk_json_end_object(json);
    }
}

static void print_json(const struct pk_overlap_report *report, const char *base_path,
                       const char *test_path, struct pk_writer *out) {
    struct pk_json json = {.out = out, .indent = 2};
    pk_json_begin_object(&json, NULL);
    pk_json_string(&json, "base", pk_str_of(base_path));
    pk_json_string(&json, "test", pk_str_of(test_path));
    pk_json_number(&json, "common_functions", report->program.common.entries);
    pk_json_number(&json, "mismatched_functions", report->program.mismatched.entries);
    pk_json_number(&json, "functions_only_in_test", report->program.only_in_test.entries);
    put_figures(&report->program, &json);
    pk_json_begin_array(&json, "functions");
    for (size_t i = 0; i < report->functions.count; i++) {
        const struct pk_overlap *const overlap = &report->functions.items[i];
        pk_json_begin_object(&json, NULL);
        pk_json_string(&json, "name", overlap->function->name);
        pk_json_hash(&json, "hash", overlap->function->hash);
        put_figures(overlap, &json);
        pk_json_end_object(&json);
    }
    pk_json_end_array(&json);
    pk_json_end_object(&json);
}

/* Functions are looked up in the base, so those that it repeats are added together. */
static struct pk_error *read_base(const struct pk_input *input, const struct pk_reporter *reporter,
                                  struct pk_instr_profile *base) {
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile as_stored = {0};
    PK_TRY(pk_instr_read(input, reporter, &as_stored));
    PK_CLEANUP(pk_instr_sum_deinit) struct pk_instr_sum sum = PK_EMPTY_SUM;
    PK_TRY(pk_instr_sum_add(&sum,
                            &(const struct pk_addend){&as_stored, input->path, 1, .threads = 1}));
    const struct pk_merge_job job = {input, 1, .reporter = reporter};
    return pk_instr_sum_finish(&sum, &job, false, NULL, base);
}

struct pk_error *pk_instr_print_overlap(const struct pk_inspection *inspection,
                                        struct pk_writer *out) {
    struct pk_overlap_options options = *(const struct pk_overlap_options *)inspection->options;
    options.function = inspection->function;
    const struct pk_input *const inputs = inspection->inputs;
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile base = {0};
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile test = {0};
    PK_TRY(read_base(&inputs[0], inspection->reporter, &base));
    PK_TRY(pk_instr_read(&inputs[1], inspection->reporter, &test));
    if (test.heap.is_present)
        pk_warn(inspection->reporter, pk_error_new(PK_ERROR_USAGE, pk_in_file(inputs[1].path),
                                                   "`profkit report --base` compares them",
                                                   "heap profiles are left out of the overlap"));
    PK_CLEANUP(pk_overlap_report_deinit) struct pk_overlap_report report = {0};
    PK_TRY(pk_instr_overlap(&base, &test, &options, &report));
    (inspection->is_json ? print_json : print_text)(&report, inputs[0].path, inputs[1].path, out);
    return NULL;
}

struct pk_error *pk_instr_measure_overlap(const struct pk_input *inputs,
                                          const struct pk_reporter *reporter, double *overlap) {
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile base = {0};
    PK_CLEANUP(pk_instr_profile_deinit) struct pk_instr_profile test = {0};
    PK_TRY(read_base(&inputs[0], reporter, &base));
    PK_TRY(pk_instr_read(&inputs[1], reporter, &test));
    PK_CLEANUP(pk_overlap_report_deinit) struct pk_overlap_report report = {0};
    PK_TRY(pk_instr_overlap(
        &base, &test, &(const struct pk_overlap_options){.value_cutoff = UINT64_MAX}, &report));
    *overlap = report.program.common.of[PK_OVERLAP_COUNTERS];
    return NULL;
}
