#include "bolt/read.h"

#include "bolt/formats/formats.h"

struct pk_error *pk_bolt_read(const struct pk_input *input, const struct pk_reporter *reporter,
                              struct pk_bolt_profile *profile) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_input_open(input, &file));
    const struct pk_format *const format = pk_detect_format(file.bytes);
    if (format->kind != &pk_bolt_kind)
        return pk_error_wrong_format(input->path, file.bytes, &pk_bolt_kind);
    return ((const struct pk_bolt_format *)format)
        ->read(input->path, file.bytes, reporter, profile);
}
