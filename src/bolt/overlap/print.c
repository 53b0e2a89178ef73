/* What `overlap` says about two BOLT profiles. */
#include "bolt/overlap/overlap.h"

#include <math.h>

#include "base/json.h"
#include "bolt/options.h"
#include "bolt/read.h"

struct bolt_overlap_report {
    struct pk_bolt_profile profiles[2];
    struct pk_listing base, test;
    struct pk_bolt_overlap overlap;
    struct pk_ranking functions; /* Those to list. */
};

static void report_deinit(struct bolt_overlap_report *report) {
    pk_bolt_profile_deinit(&report->profiles[0]);
    pk_bolt_profile_deinit(&report->profiles[1]);
    pk_listing_deinit(&report->base);
    pk_listing_deinit(&report->test);
    pk_bolt_overlap_deinit(&report->overlap);
    pk_vector_deinit(&report->functions);
}

static struct pk_error *load(const struct pk_input *input, const struct pk_reporter *reporter,
                             struct pk_bolt_profile *profile, struct pk_listing *listing) {
    PK_TRY(pk_bolt_read(input, reporter, profile));
    PK_TRY(pk_listing_init(listing, profile));
    /* The listing has its own copy of what YAML holds. */
    pk_yaml_profile_deinit(&profile->yaml);
    profile->yaml = (struct pk_yaml_profile){0};
    return NULL;
}

static double lost_share(const struct pk_function_overlap *function) {
    return fmax(function->base_share - function->common_share, 0);
}

static struct pk_error *choose_functions(struct bolt_overlap_report *report, const char *wanted,
                                         uint64_t most) {
    /* Whole billionths, so that rounding errors do not count as losses. */
    PK_AUTO_FREE uint64_t *losses = NULL;
    PK_TRY(pk_allocate(&losses, report->base.functions.count));
    for (size_t i = 0; i < report->base.functions.count; i++)
        losses[i] = (uint64_t)(lost_share(&report->overlap.by_function.items[i]) * 1e9);
    struct pk_ranking *const ranking = &report->functions;
    PK_TRY(pk_listing_rank(&report->base, losses, ranking));
    const size_t total = ranking->count;
    ranking->count = 0;
    for (size_t i = 0; i < total; i++) {
        const uint32_t number = ranking->items[i];
        const struct pk_str name = report->base.edges->names.strings.items[number];
        if (wanted ? pk_str_contains(name, pk_str_of(wanted)) : losses[number] && i < most)
            ranking->items[ranking->count++] = number;
    }
    return NULL;
}

static struct pk_error *make_report(struct bolt_overlap_report *report,
                                    const struct pk_inspection *request,
                                    const struct pk_bolt_overlap_options *given) {
    PK_TRY(load(&request->inputs[0], request->reporter, &report->profiles[0], &report->base));
    PK_TRY(load(&request->inputs[1], request->reporter, &report->profiles[1], &report->test));
    const struct pk_place test = pk_at_line(request->inputs[1].path, 1);
    if (report->base.is_by_block != report->test.is_by_block)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, test,
                            "turn the fdata into YAML: llvm-bolt BINARY -data FDATA -w YAML -o "
                            "/dev/null",
                            "fdata cannot be compared with YAML");
    if (report->base.edges->has_plain_samples != report->test.edges->has_plain_samples)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, test, "record both in the same way",
                            "branch data cannot be compared with plain samples");
    PK_TRY(pk_bolt_overlap_init(&report->overlap, &report->base, &report->test));
    return choose_functions(report, request->function, given->top);
}

static void print_text(struct pk_writer *out, const struct bolt_overlap_report *report) {
    const struct pk_bolt_overlap *const overlap = &report->overlap;
    if (report->base.edges->has_plain_samples)
        pk_write_format(out, "Sample overlap: %.3f%%\n", 100 * overlap->edges[PK_EDGE_LOCAL]);
    else
        pk_write_format(out, "Edge overlap: %.3f%%\nCall overlap: %.3f%%\n",
                        100 * overlap->edges[PK_EDGE_LOCAL], 100 * overlap->edges[PK_EDGE_CALL]);
    pk_write_format(out, "Function overlap: %.3f%%\n", 100 * overlap->functions);
    pk_write_format(out, "Functions: %zu in both, %zu only in the base, %zu only in the test\n",
                    overlap->in_both, overlap->only_in_base, overlap->only_in_test);
    if (overlap->with_other_hash)
        pk_write_format(out, "Functions whose code differs: %zu\n", overlap->with_other_hash);
    if (report->functions.count)
        pk_write_format(out, "\n%8s %8s %8s %8s  Function\n", "Lost", "Base", "Test", "Overlap");
    for (size_t i = 0; i < report->functions.count; i++) {
        const uint32_t number = report->functions.items[i];
        const struct pk_function_overlap *const function = &overlap->by_function.items[number];
        pk_write_format(out, "%7.3f%% %7.3f%% %7.3f%% %7.3f%%  ", 100 * lost_share(function),
                        100 * function->base_share, 100 * function->test_share,
                        100 * function->overlap);
        pk_write_str(out, report->base.edges->names.strings.items[number]);
        pk_write_text(out, function->has_other_hash ? " (code differs)\n" : "\n");
    }
}

static void print_json(struct pk_writer *out, const struct bolt_overlap_report *report) {
    const struct pk_bolt_overlap *const overlap = &report->overlap;
    struct pk_json json = {out, 2};
    pk_json_begin_object(&json, NULL);
    if (report->base.edges->has_plain_samples) {
        pk_json_real(&json, "sample_overlap", overlap->edges[PK_EDGE_LOCAL]);
    } else {
        pk_json_real(&json, "edge_overlap", overlap->edges[PK_EDGE_LOCAL]);
        pk_json_real(&json, "call_overlap", overlap->edges[PK_EDGE_CALL]);
    }
    pk_json_real(&json, "function_overlap", overlap->functions);
    pk_json_number(&json, "in_both", overlap->in_both);
    pk_json_number(&json, "only_in_base", overlap->only_in_base);
    pk_json_number(&json, "only_in_test", overlap->only_in_test);
    pk_json_number(&json, "code_differs", overlap->with_other_hash);
    pk_json_begin_array(&json, "functions");
    for (size_t i = 0; i < report->functions.count; i++) {
        const uint32_t number = report->functions.items[i];
        const struct pk_function_overlap *const function = &overlap->by_function.items[number];
        pk_json_begin_object(&json, NULL);
        pk_json_string(&json, "name", report->base.edges->names.strings.items[number]);
        pk_json_real(&json, "lost_share", lost_share(function));
        pk_json_real(&json, "base_share", function->base_share);
        pk_json_real(&json, "test_share", function->test_share);
        pk_json_real(&json, "overlap", function->overlap);
        pk_json_bool(&json, "code_differs", function->has_other_hash);
        pk_json_end_object(&json);
    }
    pk_json_end_array(&json);
    pk_json_end_object(&json);
}

struct pk_error *pk_bolt_print_overlap(const struct pk_inspection *inspection,
                                       struct pk_writer *out) {
    PK_CLEANUP(report_deinit) struct bolt_overlap_report report = {0};
    PK_TRY(make_report(&report, inspection, inspection->options));
    (inspection->is_json ? print_json : print_text)(out, &report);
    return NULL;
}

struct pk_error *pk_bolt_measure_overlap(const struct pk_input *inputs,
                                         const struct pk_reporter *reporter, double *overlap) {
    PK_CLEANUP(report_deinit) struct bolt_overlap_report report = {0};
    PK_TRY(make_report(&report, &(const struct pk_inspection){inputs, .reporter = reporter},
                       &(const struct pk_bolt_overlap_options){0}));
    *overlap = report.overlap.edges[PK_EDGE_LOCAL];
    return NULL;
}
