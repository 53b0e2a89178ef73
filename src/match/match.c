#include "match/match.h"

#include "match/inputs/sides.h"
#include "match/outputs/assess.h"
#include "match/outputs/writers.h"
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

static enum pk_match_format choose_format(enum pk_match_format wanted, enum pk_format input) {
    if (wanted != PK_MATCH_AS_INPUT)
        return wanted;
    if (pk_format_kind(input) != PK_KIND_SAMPLE)
        return PK_MATCH_FDATA;
    return input == PK_FORMAT_SAMPLE_TEXT ? PK_MATCH_TEXT : PK_MATCH_EXTBINARY;
}

/* Strangers still share a main() and library code, and a rewrite of the hot code leaves the rest.
 */
static bool is_related(const struct pk_match_report *report) {
    enum { FEW_FUNCTIONS = 40 };
    const double matched = pk_matched_share(report->shares);
    const size_t found = report->functions - report->removed, unchanged = found - report->changed;
    return matched >= 0.5 || (matched >= 0.15 && 2 * found > report->functions) ||
           (unchanged > FEW_FUNCTIONS && 2 * unchanged > report->functions);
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

struct pk_error *pk_match(const struct pk_match_job *job, struct pk_match_result *result) {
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
