#include "api/handle.h"

#include "match/job.h"

static struct pk_error *choose_format(uint32_t kind, enum pk_match_format *format) {
    if (kind == PK_PROFILE_SAMPLE)
        *format = PK_MATCH_EXTBINARY;
    else if (kind == PK_PROFILE_BOLT)
        *format = PK_MATCH_FDATA;
    else
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                            "a match can change a profile's kind only to sample or BOLT");
    return NULL;
}

struct pk_error *pk_profile_match(const struct pk_profile *profile,
                                  const struct pk_binary *old_binary,
                                  const struct pk_binary *new_binary,
                                  const struct pk_carry_options *options,
                                  struct pk_profile **matched, struct pk_carried_shares *shares) {
    struct pk_carry_options ours = {0};
    PK_TRY(pk_copy_options(&ours, sizeof ours, options));
    if (shares)
        PK_TRY(pk_check_result_size(shares, "structure of shares"));
    const struct pk_reporter reporter = {ours.warn, NULL, ours.warn_context};
    struct pk_match_job job = {.threads = ours.threads, .reporter = &reporter};
    if (ours.kind && ours.kind != pk_profile_kind_of(profile))
        PK_TRY(choose_format(ours.kind, &job.format));
    PK_TRY(pk_binary_path(old_binary, &job.old_binary));
    PK_TRY(pk_binary_path(new_binary, &job.new_binary));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer buffer = {0};
    PK_TRY(pk_profile_as_input(profile, &buffer, &job.profile));
    PK_CLEANUP(pk_match_result_deinit) struct pk_match_result result = {0};
    PK_TRY(pk_match(&job, &result));

    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    PK_TRY(pk_match_write(&result, &out, &reporter));
    PK_TRY(pk_writer_flush(&out));
    const struct pk_open_options opening = {sizeof opening, .threads = ours.threads,
                                            .warn = ours.warn, .warn_context = ours.warn_context};
    PK_TRY(pk_profile_open_memory(profile->name, out.data, out.size, &opening, matched));
    const struct pk_match_shares found = result.report.shares;
    if (shares)
        pk_copy_result(shares,
                       &(const struct pk_carried_shares){0, found.exact, found.loose,
                                                         found.inferred, found.lost},
                       sizeof *shares);
    return NULL;
}
