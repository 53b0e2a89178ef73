/* What the readers of instrumented profiles are given, besides the bytes. */
#ifndef PK_INSTR_SOURCE_H
#define PK_INSTR_SOURCE_H

#include "instr/formats/raw/module.h"
#include "instr/memprof/symbolizer.h"

/* The binaries that some raw profiles cannot be read without. Zeroed, there are none. */
struct pk_instr_binaries {
    struct pk_correlator correlator;
    struct pk_symbolizer *symbolizer;
};

struct pk_instr_source {
    const char *path;
    struct pk_instr_binaries binaries;
    const struct pk_reporter *reporter;
    /* If set, a reader may call it while the latest records are in the cache. It may remove them.
     */
    struct pk_error *(*take_records)(void *context, struct pk_instr_profile *profile);
    void *context;
};

#endif
