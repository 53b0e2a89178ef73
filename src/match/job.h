/*
 * Carries a profile of one build to another (docs/match.md).
 *
 *     const struct pk_match_job job = {.profile = {"old.fdata", 1}, .old_binary = "app.old",
 *                                      .new_binary = "app", .output = "app.fdata"};
 *     PK_CLEANUP(pk_match_result_deinit) struct pk_match_result result = {0};
 *     PK_TRY(pk_match(&job, &result));
 */
#ifndef PK_MATCH_JOB_H
#define PK_MATCH_JOB_H

#include "bolt/formats/fdata/model.h"
#include "events/counts.h"
#include "instr/profile.h"
#include "match/outputs/report.h"
#include "profile/input.h"
#include "sample/profile.h"

enum pk_match_format {
    /* A sample profile stays one, an instrumented one is indexed, and the rest become fdata. */
    PK_MATCH_AS_INPUT,
    PK_MATCH_FDATA,
    PK_MATCH_TEXT,
    PK_MATCH_EXTBINARY,
};

/* Zero is the default for every field but `profile` and the new build. */
struct pk_match_job {
    struct pk_input profile;
    const struct pk_event_counts *counted; /* If set, `profile` only names these branches. */
    const char *old_binary; /* Optional for BOLT YAML and for a sample profile with probes. */
    const char *new_binary;
    const char *old_debug_file, *new_debug_file; /* If null, they are looked for. */
    const char *old_ir, *new_ir; /* For an instrumented profile, these folders take their place. */
    enum pk_match_format format;
    const char *output;    /* Without one, the new profile is only left in the result. */
    const char *page;      /* Where to write the report as HTML. */
    const char *explained; /* A function whose sources the report should list. */
    double least_percent;  /* If less is matched, the job fails after it has made its report. */
    bool ignores_build_id;
    uint64_t threads;
    const struct pk_reporter *reporter;
    /* Called before the profile is written, which an error from it prevents. */
    struct pk_error *(*on_report)(const void *context, const struct pk_match_report *report);
    const void *context;
};

/* A zeroed result is empty. */
struct pk_match_result {
    enum pk_match_format format; /* With the report's basis, says which profile is filled in. */
    struct pk_instr_profile instr;
    struct pk_fdata fdata;
    struct pk_sample sample;
    struct pk_match_report report;
    bool is_unrelated; /* The job failed because the builds are of two programs. */
};

/* Fails if the profile is not of the old build, or the new one is of another program. */
PK_NODISCARD struct pk_error *pk_match(const struct pk_match_job *job,
                                       struct pk_match_result *result);

/* Fails if the `matched` share is below what --min-matched asks. `path` may be null. */
PK_NODISCARD struct pk_error *pk_judge_matched(double matched, double least_percent,
                                               const char *path);

/* Writes the new profile. The caller flushes `out`. `reporter` may be null. */
PK_NODISCARD struct pk_error *pk_match_write(const struct pk_match_result *result,
                                             struct pk_writer *out,
                                             const struct pk_reporter *reporter);

void pk_match_result_deinit(struct pk_match_result *result);

#endif
