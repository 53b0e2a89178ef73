#include "sample/read.h"

#include "sample/formats/formats.h"

void pk_sample_expect_fs_discriminators(struct pk_sample_decoder *decoder) {
    const unsigned bits = decoder->options->fs_discriminator_bits;
    decoder->profile->traits.has_fs_discriminators = true;
    if (bits && bits < 32)
        decoder->site_mask = pk_site(UINT32_MAX, (1U << bits) - 1);
}

static struct pk_error *decode(struct pk_sample_decoder *decoder) {
    const struct pk_bytes bytes = decoder->file->bytes;
    const struct pk_format *detected = pk_detect_format(bytes);
    /* No instrumented profile is indented, so this is our text with a bad first line. */
    if (detected->is_catch_all && pk_str_contains(pk_bytes_as_str(bytes), pk_str_of("\n ")))
        detected = &pk_sample_text_format.common;
    if (detected->kind != &pk_sample_kind)
        return pk_error_wrong_format(decoder->path, bytes, &pk_sample_kind);
    const struct pk_sample_format *const format = (const struct pk_sample_format *)detected;
    if (format->may_lack_fs_mark && decoder->options->assumes_fs_discriminators)
        pk_sample_expect_fs_discriminators(decoder);
    return format->read(decoder);
}

struct pk_error *pk_sample_read(const char *path, const struct pk_file *file,
                                const struct pk_sample_read_options *options,
                                struct pk_sample *profile) {
    static const struct pk_sample_read_options defaults = {0};
    PK_CLEANUP(pk_sample_deinit) struct pk_sample loaded = {0};
    struct pk_sample_decoder decoder = {&loaded, path, file, options ? options : &defaults,
                                        UINT64_MAX};
    struct pk_error *const error = decode(&decoder);
    pk_vector_deinit(&decoder.names);
    pk_vector_deinit(&decoder.contexts);
    PK_TRY(error);
    pk_file_release(file, file->bytes);
    PK_TRY(pk_sample_freeze(&loaded));
    pk_sample_move(profile, &loaded);
    return NULL;
}

struct pk_error *pk_sample_load(const struct pk_input *input,
                                const struct pk_sample_read_options *options,
                                struct pk_sample *profile) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(input, &file));
    return pk_sample_read(input->path, &file, options, profile);
}
