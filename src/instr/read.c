#include "instr/read.h"

#include "instr/formats/formats.h"

struct pk_error *pk_instr_parse(const struct pk_instr_source *source,
                                struct pk_instr_profile *profile) {
    const struct pk_bytes bytes = profile->file.bytes;
    const struct pk_format *format = pk_detect_format(bytes);
    if (format == &pk_empty_format && bytes.size)
        format = &pk_instr_text_format.common;
    if (format->kind != &pk_instr_kind)
        return pk_error_wrong_format(source->path, bytes, &pk_instr_kind);
    return ((const struct pk_instr_format *)format)->read(source, profile);
}

struct pk_error *pk_instr_read(const struct pk_input *input, const struct pk_reporter *reporter,
                               struct pk_instr_profile *profile) {
    PK_TRY(pk_input_open(input, &profile->file));
    return pk_instr_parse(&(const struct pk_instr_source){input->path, .reporter = reporter},
                          profile);
}
