#include "match/job.h"

#include "base/output.h"
#include "base/pages.h"
#include "base/replace.h"
#include "instr/write.h"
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
    const double matched = pk_matched_share(report->shares) + report->guessed;
    const size_t found = report->functions - report->removed, unchanged = found - report->changed;
    return matched >= related_by_counts ||
           (matched >= related_by_counts_and_functions && 2 * found > report->functions) ||
           (unchanged > RELATED_BY_UNCHANGED_FUNCTIONS && 2 * unchanged > report->functions);
}

static struct pk_error *renumber(struct matcher *matcher, struct pk_match_result *result) {
    double moved;
    PK_TRY(pk_renumber_sample(&matcher->sides.sample, matcher->sides.sample_instances,
                              &matcher->aligner, &matcher->counterparts, &result->sample, &moved));
    if (matcher->sides.old.program.has_offsets)
        result->report.dropped = moved;
    return pk_assess_renumbering(&result->report, &matcher->aligner, &matcher->counterparts);
}

static struct pk_error *infer(struct matcher *matcher, uint64_t threads,
                              struct pk_match_result *result) {
    struct pk_side *const new = &matcher->sides.new;
    PK_TRY(pk_infer(&matcher->inference, &matcher->plan, &new->program, threads));
    PK_TRY(pk_assess_inference(&result->report, &matcher->plan, &matcher->inference));
    if (new->program.is_ir) {
        result->report.dropped = pk_sides_dropped_share(&matcher->sides);
        PK_TRY(pk_program_sum(&new->program));
        const struct pk_instr_match match = {
            &matcher->sides.instr, &matcher->sides.old.instrumentation, &new->instrumentation,
            &matcher->plan, &matcher->inference};
        return pk_program_to_instr(&match, &result->instr);
    }
    if (result->format == PK_MATCH_FDATA)
        return pk_program_to_fdata(&new->program, &new->image, &result->fdata);
    PK_TRY(pk_program_sum(&new->program));
    return pk_program_to_sample(&new->program, &result->sample);
}

static const char *new_build(const struct pk_match_job *job) {
    return job->new_ir ? job->new_ir : job->new_binary;
}

static struct pk_error *carry(const struct pk_match_job *job, struct pk_match_result *result) {
    PK_CLEANUP(matcher_deinit) struct matcher matcher = {0};
    PK_TRY(pk_sides_read(&matcher.sides, job));
    pk_return_free_memory();
    matcher.aligner =
        (struct pk_aligner){&matcher.sides.old.program, &matcher.sides.new.program, job->threads};
    PK_TRY(pk_counterparts_init(&matcher.counterparts, &matcher.aligner));
    PK_TRY(pk_plan_init(&matcher.plan, &matcher.aligner, &matcher.counterparts));
    result->format = job->new_ir ? job->format : choose_format(job->format, matcher.sides.format);
    result->report.dropped = -1;
    PK_TRY(matcher.sides.sample_instances && result->format != PK_MATCH_FDATA
               ? renumber(&matcher, result)
               : infer(&matcher, job->threads, result));

    pk_assess_changes(&result->report, &matcher.plan);
    result->is_unrelated = !is_related(&result->report);
    if (result->is_unrelated)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(new_build(job)),
                            "pass a build of the program that was profiled",
                            "only %.1f%% of the counts of %s have a place in this %s",
                            100 * pk_matched_share(result->report.shares), job->profile.path,
                            job->new_ir ? "IR" : "binary");
    return job->explained ? pk_explain(&result->report, &matcher.plan, pk_str_of(job->explained))
                          : NULL;
}

static struct pk_error *usage(const char *remedy, const char *cause) {
    return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, remedy, "%s", cause);
}

static struct pk_error *check_builds(const struct pk_match_job *job) {
    if (!new_build(job))
        return usage("add --binary FILE, or --ir DIR for an instrumented profile",
                     "the new build is not named");
    if (!job->new_ir && !job->old_ir)
        return NULL;
    if (job->new_binary || job->old_binary)
        return usage("pass IR for an instrumented profile, and binaries for any other",
                     "both binaries and IR are named");
    if (!job->old_ir)
        return usage("add --old-ir DIR", "the IR of the build that was profiled is not named");
    if (job->format != PK_MATCH_AS_INPUT && job->format != PK_MATCH_TEXT)
        return usage("leave out --format",
                     "an instrumented profile can only be written indexed or as text");
    return job->ignores_build_id ? usage("leave it out", "--ignore-build-id is only for recordings")
                                 : NULL;
}

static struct pk_error *check_job(const struct pk_match_job *job) {
    PK_TRY(check_builds(job));
    if (!(job->least_percent >= 0 && job->least_percent <= 100))
        return usage("give a number from 0 to 100", "--min-matched is a percentage");
    if (job->page && job->output && !strcmp(job->page, job->output))
        return usage("give --report another name", "the page would replace the profile");
    const char *const inputs[] = {job->new_binary, job->old_binary,
                                  job->profile.bytes.data ? NULL : job->profile.path};
    PK_TRY(pk_refuse_to_replace(job->page, inputs, PK_COUNT_OF(inputs)));
    return pk_refuse_to_replace(job->output, inputs, PK_COUNT_OF(inputs));
}

static struct pk_error *write_page(const struct pk_match_job *job,
                                   const struct pk_match_report *report) {
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, job->page));
    PK_TRY(pk_match_report_page(report, new_build(job), &output.writer));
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
    return pk_judge_matched(pk_matched_share(report->shares), job->least_percent,
                            job->profile.path);
}

struct pk_error *pk_judge_matched(double matched, double least_percent, const char *path) {
    /* Reports print one decimal, and what they print as 100.0% must pass a demand for 100. */
    const double percent = 100 * matched, rounding = 0.05;
    if (percent + rounding >= least_percent)
        return NULL;
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path), "profile a newer build",
                        "%.1f%% of %s counts are matched, and --min-matched asks for %g%%", percent,
                        path ? "its" : "the", least_percent);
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
    if (result->report.basis == PK_BY_IR) {
        const struct pk_instr_write_options options = {result->format == PK_MATCH_TEXT,
                                                       .keep_vtable_names =
                                                           result->instr.vtable_names.count > 0};
        return pk_instr_write(&result->instr, &options, reporter, out);
    }
    if (result->format == PK_MATCH_FDATA)
        return pk_fdata_write(&result->fdata, 1, out);
    const struct pk_sample_write_options options = {
        result->format == PK_MATCH_TEXT ? PK_ENCODING_TEXT : PK_ENCODING_EXTBINARY,
        .reporter = reporter};
    return pk_sample_write(&result->sample, &options, out);
}

void pk_match_result_deinit(struct pk_match_result *result) {
    pk_instr_profile_deinit(&result->instr);
    pk_fdata_deinit(&result->fdata);
    pk_sample_deinit(&result->sample);
    pk_match_report_deinit(&result->report);
}
