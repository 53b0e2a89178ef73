/* The formats of instrumented profiles. */
#ifndef PK_INSTR_FORMATS_FORMATS_H
#define PK_INSTR_FORMATS_FORMATS_H

#include "instr/source.h"
#include "profile/kind.h"

struct pk_instr_format {
    struct pk_format common;
    /* Reads `profile->file`, and may borrow names from it. */
    struct pk_error *(*read)(const struct pk_instr_source *source,
                             struct pk_instr_profile *profile);
};

/* Their kind. Its model is a `struct pk_instr_profile`. */
extern const struct pk_kind pk_instr_kind;

extern const struct pk_instr_format pk_raw_format, pk_indexed_format, pk_instr_text_format,
    pk_memprof_raw_format, pk_memprof_yaml_format;

#endif
