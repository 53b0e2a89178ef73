#include "api/handle.h"

#include "api/erase.h"
#include "base/output.h"
#include "instr/write.h"
#include "sample/write.h"

static struct pk_error *check_options(enum pk_kind kind, const struct pk_save_options *options) {
    uint32_t allowed = PK_SAVE_TEXT;
    if (kind == PK_KIND_SAMPLE && !(options->flags & PK_SAVE_TEXT))
        allowed |= PK_SAVE_COMPRESS | PK_SAVE_MD5_NAMES;
    if (options->flags & ~allowed || (options->llvm && kind != PK_KIND_INSTR))
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                            "an option does not apply to this encoding of %s profiles",
                            pk_kind_name(kind));
    return NULL;
}

static struct pk_error *write_profile(const struct pk_profile *profile,
                                      const struct pk_save_options *given, struct pk_writer *out) {
    struct pk_save_options options = {0};
    PK_TRY(pk_copy_options(&options, sizeof options, given));
    PK_TRY(check_options(profile->kind, &options));
    const struct pk_reporter reporter = {options.warn, NULL, options.warn_context};
    const bool is_text = options.flags & PK_SAVE_TEXT;
    if (profile->kind == PK_KIND_BOLT)
        return pk_bolt_write(&profile->bolt, out);
    if (profile->kind == PK_KIND_INSTR) {
        const struct pk_instr_write_options instr = {is_text, options.llvm, true};
        return pk_instr_write(&profile->instr, &instr, &reporter, out);
    }
    const struct pk_sample_write_options sample = {
        .encoding = is_text ? PK_SAMPLE_TEXT : PK_SAMPLE_EXTBINARY,
        .uses_md5 = options.flags & PK_SAVE_MD5_NAMES,
        .compresses = options.flags & PK_SAVE_COMPRESS,
        .threads = profile->threads,
        .reporter = &reporter,
    };
    return pk_sample_write(&profile->sample, &sample, out);
}

struct pk_error *pk_profile_save(const struct pk_profile *profile, const char *path,
                                 const struct pk_save_options *options) {
    if (!pk_profile_has_counts(profile))
        PK_TRY(pk_refuse_to_erase(path));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, path));
    PK_TRY(write_profile(profile, options, &output.writer));
    return pk_output_commit(&output);
}

struct pk_error *pk_profile_save_memory(const struct pk_profile *profile,
                                        const struct pk_save_options *options, void **data,
                                        size_t *size) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    PK_TRY(write_profile(profile, options, &out));
    PK_TRY(pk_writer_flush(&out));
    *size = out.size;
    *data = PK_TAKE(out.data);
    return NULL;
}
