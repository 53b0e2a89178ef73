#ifndef PK_INSTR_WRITE_H
#define PK_INSTR_WRITE_H

#include "base/reporter.h"
#include "base/writer.h"
#include "instr/memprof/section.h"
#include "instr/profile.h"

struct pk_instr_write_options {
    bool is_text;
    uint64_t llvm; /* The release to write for, or zero for those that the profile came from. */
    bool keep_vtable_names;
    struct pk_memprof_write_options heap;
    uint64_t threads;
};

/* Writes a merged profile, as text or indexed. */
PK_NODISCARD struct pk_error *pk_instr_write(const struct pk_instr_profile *profile,
                                             const struct pk_instr_write_options *options,
                                             const struct pk_reporter *reporter,
                                             struct pk_writer *out);

#endif
