#include "instr/read.h"

#include "instr/formats/indexed/reader.h"
#include "instr/formats/raw/reader.h"
#include "instr/formats/text/format.h"
#include "profile/format.h"

struct pk_error *pk_instr_parse(const char *path, struct pk_correlator correlator,
                                const struct pk_reporter *reporter,
                                struct pk_instr_profile *profile) {
    const struct pk_bytes bytes = profile->file.bytes;
    const enum pk_format format = pk_detect_format(bytes);
    if (format == PK_FORMAT_INSTR_RAW) {
        PK_TRY(pk_raw_read(path, bytes, &(const struct pk_raw_options){0, correlator}, reporter,
                           profile));
        /* All of it has been copied, and programs may be waiting for the file's lock. */
        pk_file_close(&profile->file);
        return NULL;
    }
    if (format == PK_FORMAT_INSTR_INDEXED)
        return pk_indexed_read(path, bytes, profile);
    if (format == PK_FORMAT_INSTR_TEXT || (format == PK_FORMAT_EMPTY && bytes.size))
        return pk_instr_text_read(path, bytes, profile);
    return pk_error_wrong_format(path, bytes, PK_KIND_INSTR);
}

struct pk_error *pk_instr_read(const struct pk_input *input, const struct pk_reporter *reporter,
                               struct pk_instr_profile *profile) {
    PK_TRY(pk_input_open(input, &profile->file));
    return pk_instr_parse(input->path, (struct pk_correlator){0}, reporter, profile);
}
