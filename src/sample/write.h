/* Writes a frozen sample profile in any of LLVM's encodings. */
#ifndef PK_SAMPLE_WRITE_H
#define PK_SAMPLE_WRITE_H

#include "base/reporter.h"
#include "sample/profile.h"

enum pk_sample_encoding { PK_SAMPLE_EXTBINARY, PK_SAMPLE_TEXT, PK_SAMPLE_BINARY };

/* Text has no place for this trait, so we keep it in a comment, which LLVM skips. */
#define PK_SAMPLE_FS_COMMENT "# flow-sensitive discriminators"

/* Zero is the default for every field. */
struct pk_sample_write_options {
    enum pk_sample_encoding encoding;
    bool splits_layout;  /* Sets functions without inlined calls apart, for ThinLTO to skip. */
    uint64_t size_limit; /* In bytes. The coldest functions are left out until it is met. */
    bool summary_keeps_contexts;

    /* For extbinary only. */
    bool uses_md5; /* Implied if any name is hashed already. */
    bool compresses;
    bool omits_vtables;  /* Only LLVM 22 and later read a file that has them. */
    bool forces_vtables; /* Uses that layout even if there are none. */
    uint64_t threads;

    const struct pk_reporter *reporter; /* Told of what the encoding cannot hold. */
};

/* The caller flushes `out`. */
PK_NODISCARD struct pk_error *pk_sample_write(const struct pk_sample *profile,
                                              const struct pk_sample_write_options *options,
                                              struct pk_writer *out);

/* The symbol list, sorted, with `terminator` after each name. */
PK_NODISCARD struct pk_error *pk_sample_write_symbols(const struct pk_sample *profile,
                                                      char terminator, struct pk_writer *out);

#endif
