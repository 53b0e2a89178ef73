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
#include "match/outputs/report.h"
#include "profile/input.h"
#include "sample/profile.h"

enum pk_match_format {
    PK_MATCH_AS_INPUT, /* A sample profile stays one, text or not. Anything else becomes fdata. */
    PK_MATCH_FDATA,
    PK_MATCH_TEXT,
    PK_MATCH_EXTBINARY,
};

/* Zero is the default for every field but `profile` and `new_binary`. */
struct pk_match_job {
    struct pk_input profile; /* fdata, a recording, BOLT YAML or a sample profile. */
    const char *old_binary;  /* Needed for the first two. It helps with the others. */
    const char *new_binary;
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
    enum pk_match_format format; /* Says which of the two profiles is filled in. */
    struct pk_fdata fdata;
    struct pk_sample sample;
    struct pk_match_report report;
};

/* Fails if the profile is not of the old binary, or the new one is of another program. */
PK_NODISCARD struct pk_error *pk_match(const struct pk_match_job *job,
                                       struct pk_match_result *result);

/* Writes the new profile. The caller flushes `out`. `reporter` may be null. */
PK_NODISCARD struct pk_error *pk_match_write(const struct pk_match_result *result,
                                             struct pk_writer *out,
                                             const struct pk_reporter *reporter);

void pk_match_result_deinit(struct pk_match_result *result);

#endif
