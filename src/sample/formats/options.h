/* What the readers and writers of sample profiles can be told. */
#ifndef PK_SAMPLE_FORMATS_OPTIONS_H
#define PK_SAMPLE_FORMATS_OPTIONS_H

#include <stdbool.h>

#include "base/optional.h"
#include "profile/kind.h"
#include "sample/formats/gcc/versions.h"

/* Zero is the default for every field. */
struct pk_sample_read_options {
    bool assumes_fs_discriminators; /* For text and plain binary, which may have lost the mark. */
    unsigned fs_discriminator_bits; /* How many low bits of those to keep. Zero keeps all. */
    struct pk_optional_number most_symbols; /* Reads only so many of the symbol list. */
    const struct pk_reporter *reporter;
};

/* Text has no place for this trait, so we keep it in a comment, which LLVM skips. */
#define PK_SAMPLE_FS_COMMENT "# flow-sensitive discriminators"

/* Zero is the default for every field. */
struct pk_sample_write_options {
    enum pk_encoding encoding;
    bool splits_layout;  /* Sets functions without inlined calls apart, for ThinLTO to skip. */
    uint64_t size_limit; /* In bytes. The coldest functions are left out until it is met. */
    bool summary_keeps_contexts;

    /* For extbinary only. */
    bool uses_md5; /* Implied if any name is hashed already. */
    bool compresses;
    bool omits_vtables;  /* Only LLVM 22 and later read a file that has them. */
    bool forces_vtables; /* Uses that layout even if there are none. */
    uint64_t threads;

    enum pk_gcov_version gcov_version; /* By default the profile's own, or else that of GCC 12. */

    const struct pk_reporter *reporter; /* Told of what the encoding cannot hold. */
};

#endif
