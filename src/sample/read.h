/* Reads one sample profile: in any of LLVM's encodings or in GCC's, told by content. */
#ifndef PK_SAMPLE_READ_H
#define PK_SAMPLE_READ_H

#include "profile/input.h"
#include "sample/formats/options.h"
#include "sample/profile.h"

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

#endif
