/* Reads one sample profile: in any of LLVM's encodings or in GCC's, told by content. */
#ifndef PK_SAMPLE_READ_H
#define PK_SAMPLE_READ_H

#include "base/optional.h"
#include "profile/input.h"
#include "sample/formats/extbinary/sections.h"
#include "sample/profile.h"

/* Zero is the default for every field. */
struct pk_sample_read_options {
    bool assumes_fs_discriminators; /* For text and plain binary, which may have lost the mark. */
    unsigned fs_discriminator_bits; /* How many low bits of those to keep. Zero keeps all. */
    struct pk_optional_number most_symbols; /* Reads only so many of the symbol list. */
    const struct pk_reporter *reporter;
};

/*
 * Fills an empty profile and freezes it; on failure it stays empty. The input's weight is not
 * applied. `options` may be null.
 */
PK_NODISCARD struct pk_error *pk_sample_load(const struct pk_input *input,
                                             const struct pk_sample_read_options *options,
                                             struct pk_sample *profile);

/* As pk_sample_load(), for a file that is open. */
PK_NODISCARD struct pk_error *pk_sample_read(const char *path, const struct pk_file *file,
                                             const struct pk_sample_read_options *options,
                                             struct pk_sample *profile);

struct pk_sample_sections {
    struct pk_sample_section *items;
    size_t count;
    size_t capacity;
};

/* Appends the section table of an extbinary file. Every section lies within the file. */
PK_NODISCARD struct pk_error *pk_sample_read_sections(const char *path, struct pk_bytes bytes,
                                                      struct pk_sample_sections *sections);

#endif
