/* Writes a frozen sample profile in any of its formats. */
#ifndef PK_SAMPLE_WRITE_H
#define PK_SAMPLE_WRITE_H

#include "sample/formats/options.h"
#include "sample/profile.h"

/* The caller flushes `out`. */
PK_NODISCARD struct pk_error *pk_sample_write(const struct pk_sample *profile,
                                              const struct pk_sample_write_options *options,
                                              struct pk_writer *out);

#endif
