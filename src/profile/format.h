/* Tells a file's format from its content. Names and extensions play no part. */
#ifndef PK_PROFILE_FORMAT_H
#define PK_PROFILE_FORMAT_H

#include "base/error.h"
#include "base/span.h"

enum pk_kind {
    PK_KIND_NONE, /* Not a profile that can be merged. */
    PK_KIND_INSTR,
    PK_KIND_SAMPLE,
    PK_KIND_BOLT,
};

enum pk_format {
    PK_FORMAT_UNKNOWN,
    PK_FORMAT_EMPTY, /* No bytes, or only blank lines and comments. */
    PK_FORMAT_INSTR_RAW,
    PK_FORMAT_INSTR_INDEXED,
    PK_FORMAT_INSTR_TEXT, /* Also any text that is of no other format. */
    PK_FORMAT_SAMPLE_TEXT,
    PK_FORMAT_SAMPLE_BINARY, /* Any encoding: the magic's low byte tells which. */
    PK_FORMAT_SAMPLE_GCC,
    PK_FORMAT_BOLT_FDATA,
    PK_FORMAT_BOLT_YAML,
    PK_FORMAT_MEMPROF,
    PK_FORMAT_PERF_DATA,
    PK_FORMAT_ELF,
    PK_FORMAT_COMPRESSED,
};

enum pk_format pk_detect_format(struct pk_bytes bytes);

enum pk_kind pk_format_kind(enum pk_format format);

/* With its article: "a raw instrumented profile". */
const char *pk_format_description(enum pk_format format);

/* An adjective: "instrumented". */
const char *pk_kind_name(enum pk_kind kind);

/* Fails if anything but padding follows a binary profile that ends at `end`. */
PK_NODISCARD struct pk_error *pk_check_profile_end(const char *path, struct pk_bytes bytes,
                                                   size_t end);

/* Says what the file is instead of a profile of the `expected` kind, and what to do with it. */
PK_NODISCARD PK_RETURNS_NONNULL struct pk_error *
pk_error_wrong_format(const char *path, struct pk_bytes bytes, enum pk_kind expected);

#endif
