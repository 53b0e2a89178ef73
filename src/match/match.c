#include "match/job.h"

#include "base/output.h"
#include "base/replace.h"
#include "match/inputs/sides.h"
#include "match/model/weights.h"
#include "match/outputs/assess.h"
#include "match/outputs/writers.h"
#include "sample/formats/formats.h"
#include "sample/write.h"

struct matcher {
    struct pk_sides sides;
    struct pk_aligner aligner;
    struct pk_counterparts counterparts;
    struct pk_plan plan;
    struct pk_inference inference;
};

static void matcher_deinit(struct matcher *matcher) {
    pk_inference_deinit(&matcher->inference);
    pk_plan_deinit(&matcher->plan);
    pk_counterparts_deinit(&matcher->counterparts);
    pk_aligner_deinit(&matcher->aligner);
    pk_sides_deinit(&matcher->sides);
}

static enum pk_match_format choose_format(enum pk_match_format wanted,
                                          const struct pk_format *input) {
    if (wanted != PK_MATCH_AS_INPUT)
        return wanted;
    if (input->kind != &pk_sample_kind)
        return PK_MATCH_FDATA;
    return input == &pk_sample_text_format.common ? PK_MATCH_TEXT : PK_MATCH_EXTBINARY;
}

/*
 * Unrelated programs still share main() and library code, so a small match proves nothing. But a
 * build whose hot code was rewritten matches little too, and is known by its other functions.
 */
static bool is_related(const struct pk_match_report *report) {
    const double matched = pk_matched_share(report->shares);
    const size_t found = report->functions - report->removed, unchanged = found - report->changed;
    return matched >= related_by_counts ||
           (matched >= related_by_counts_and_functions && 2 * found > report->functions) ||
           (unchanged > RELATED_BY_UNCHANGED_FUNCTIONS && 2 * unchanged > report->functions);
}

static struct pk_error *renumber(struct matcher *matcher, struct pk_match_result *result) {
    PK_TRY(pk_renumber_sample(&matcher->sides.sample, matcher->sides.sample_instances,
                              &matcher->aligner, &matcher->counterparts, &result->sample));
    return pk_assess_renumbering(&result->report, &matcher->aligner, &matcher->counterparts);
}

static struct pk_error *infer(struct matcher *matcher, uint64_t threads,
                              struct pk_match_result *result) {
    struct pk_side *const new = &matcher->sides.new;
    PK_TRY(pk_infer(&matcher->inference, &matcher->plan, &new->program, threads));
    PK_TRY(pk_assess_inference(&result->report, &matcher->plan, &matcher->inference));
    if (result->format == PK_MATCH_FDATA)
        return pk_program_to_fdata(&new->program, &new->image, &result->fdata);
    PK_TRY(pk_program_sum(&new->program));
    return pk_program_to_sample(&new->program, &result->sample);
}

static struct pk_error *carry(const struct pk_match_job *job, struct pk_match_result *result) {
    PK_CLEANUP(matcher_deinit) struct matcher matcher = {0};
    PK_TRY(pk_sides_read(&matcher.sides, job));
    matcher.aligner = (struct pk_aligner){&matcher.sides.old.program, &matcher.sides.new.program};
    PK_TRY(pk_counterparts_init(&matcher.counterparts, &matcher.aligner));
    PK_TRY(pk_plan_init(&matcher.plan, &matcher.aligner, &matcher.counterparts));
    result->format = choose_format(job->format, matcher.sides.format);
    PK_TRY(matcher.sides.sample_instances && result->format != PK_MATCH_FDATA
               ? renumber(&matcher, result)
               : infer(&matcher, job->threads, result));

    pk_assess_changes(&result->report, &matcher.plan);
    if (!is_related(&result->report))
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(job->new_binary),
                            "pass a build of the program that was profiled",
                            "only %.1f%% of the counts of %s have a place in this binary",
                            100 * pk_matched_share(result->report.shares), job->profile.path);
    return job->explained ? pk_explain(&result->report, &matcher.plan, pk_str_of(job->explained))
                          : NULL;
}

static struct pk_error *check_job(const struct pk_match_job *job) {
    if (!job->new_binary)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "add --binary FILE",
                            "the new build is not named");
    if (!(job->least_percent >= 0 && job->least_percent <= 100))
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "give a number from 0 to 100",
                            "--min-matched is a percentage");
    if (job->page && job->output && !strcmp(job->page, job->output))
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "give --report another name",
                            "the page would replace the profile");
    const char *const inputs[] = {job->new_binary, job->old_binary,
                                  job->profile.bytes.data ? NULL : job->profile.path};
    PK_TRY(pk_refuse_to_replace(job->page, inputs, PK_COUNT_OF(inputs)));
    return pk_refuse_to_replace(job->output, inputs, PK_COUNT_OF(inputs));
}

static struct pk_error *write_page(const struct pk_match_job *job,
                                   const struct pk_match_report *report) {
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, job->page));
    PK_TRY(pk_match_report_page(report, job->new_binary, &output.writer));
    return pk_output_commit(&output);
}

static struct pk_error *deliver_report(const struct pk_match_job *job,
                                       const struct pk_match_report *report) {
    if (job->page)
        PK_TRY(write_page(job, report));
    if (job->on_report)
        PK_TRY(job->on_report(job->context, report));
    if (job->explained && !report->sources.count)
        pk_warn(job->reporter,
                pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "give its symbol, or a part of that",
                             "no function named '%s' has counts to explain", job->explained));
    /* The report prints one decimal, and what it prints as 100.0% must pass a demand for 100. */
    const double percent = 100 * pk_matched_share(report->shares), rounding = 0.05;
    if (percent + rounding < job->least_percent)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(job->profile.path),
                            "profile a newer build",
                            "%.1f%% of its counts are matched, and --min-matched asks for %g%%",
                            percent, job->least_percent);
    return NULL;
}

struct pk_error *pk_match(const struct pk_match_job *job, struct pk_match_result *result) {
    PK_TRY(check_job(job));
    PK_TRY(carry(job, result));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    if (job->output)
        PK_TRY(pk_output_open(&output, job->output));
    PK_TRY(deliver_report(job, &result->report));
    if (!job->output)
        return NULL;
    PK_TRY(pk_match_write(result, &output.writer, job->reporter));
    return pk_output_commit(&output);
}

struct pk_error *pk_match_write(const struct pk_match_result *result, struct pk_writer *out,
                                const struct pk_reporter *reporter) {
    if (result->format == PK_MATCH_FDATA)
        return pk_fdata_write(&result->fdata, out);
    const struct pk_sample_write_options options = {
        result->format == PK_MATCH_TEXT ? PK_SAMPLE_TEXT : PK_SAMPLE_EXTBINARY,
        .reporter = reporter};
    return pk_sample_write(&result->sample, &options, out);
}

void pk_match_result_deinit(struct pk_match_result *result) {
    pk_fdata_deinit(&result->fdata);
    pk_sample_deinit(&result->sample);
    pk_match_report_deinit(&result->report);
}
