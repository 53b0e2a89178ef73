#include "api/handle.h"

#include "instr/kind.h"
#include "kinds/merge.h"
#include "sample/kind.h"

static struct pk_error *write_profile(const struct pk_profile *profile,
                                      const struct pk_save_options *given, struct pk_writer *out) {
    struct pk_save_options options = {0};
    PK_TRY(pk_copy_options(&options, sizeof options, given));
    const struct pk_kind *const kind = profile->any.kind;
    const bool is_text = options.flags & PK_SAVE_TEXT, is_instr = kind == &pk_instr_kind;
    uint32_t allowed = PK_SAVE_TEXT;
    if (kind == &pk_sample_kind && !is_text)
        allowed |= PK_SAVE_COMPRESS | PK_SAVE_MD5_NAMES;
    if (options.flags & ~allowed || (options.llvm && !is_instr))
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                            "an option does not apply to this encoding of %s profiles", kind->name);

    const struct pk_instr_options instr = {
        .write = {.llvm = options.llvm, .keep_vtable_names = true}};
    const struct pk_sample_options sample = {
        .write = {.uses_md5 = options.flags & PK_SAVE_MD5_NAMES,
                  .compresses = options.flags & PK_SAVE_COMPRESS}};
    const struct pk_reporter reporter = {options.warn, NULL, options.warn_context};
    const struct pk_merge_request request = {{.threads = profile->threads, .reporter = &reporter},
                                             is_text ? PK_ENCODING_TEXT : PK_ENCODING_DEFAULT,
                                             is_instr ? (const void *)&instr : &sample};
    return kind->write(&request, profile->any.model, out);
}

struct pk_error *pk_profile_save(const struct pk_profile *profile, const char *path,
                                 const struct pk_save_options *options) {
    if (!profile->any.kind->has_counts(profile->any.model))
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

struct pk_error *pk_profile_as_input(const struct pk_profile *profile, struct pk_writer *buffer,
                                     struct pk_input *input) {
    PK_TRY(write_profile(profile, NULL, buffer));
    *input = (struct pk_input){profile->name, 1, pk_input_bytes(buffer->data, buffer->size)};
    return pk_writer_flush(buffer);
}
