/*
 * Carries a profile of one build to another (docs/match.md).
 *
 *     PK_CLEANUP(pk_match_result_deinit) struct pk_match_result result = {0};
 *     PK_TRY(pk_match(&job, &result));
 *     PK_TRY(pk_match_write(&result, &output.writer, reporter));
 */
#ifndef PK_MATCH_MATCH_H
#define PK_MATCH_MATCH_H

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
    const char *explained; /* A function whose sources the report should list. */
    bool ignores_build_id;
    uint64_t threads;
    const struct pk_reporter *reporter;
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

/* The caller flushes `out`. `reporter` may be null. */
PK_NODISCARD struct pk_error *pk_match_write(const struct pk_match_result *result,
                                             struct pk_writer *out,
                                             const struct pk_reporter *reporter);

void pk_match_result_deinit(struct pk_match_result *result);

#endif
