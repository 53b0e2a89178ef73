#ifndef PK_INSTR_FORMATS_INDEXED_WRITER_H
#define PK_INSTR_FORMATS_INDEXED_WRITER_H

#include "instr/memprof/section.h"
#include "instr/profile.h"

struct pk_indexed_write_options {
    uint32_t version; /* From pk_indexed_choose_version(). */
    bool keep_vtable_names;
    /* Order records of one name by input position as LLVM does, not by their hashes alone. */
    bool mimic_llvm;
    struct pk_memprof_write_options heap;
    uint64_t threads;
};

/* `profile` must come from a merge. */
PK_NODISCARD struct pk_error *pk_indexed_write(const struct pk_instr_profile *profile,
                                               const struct pk_indexed_write_options *options,
                                               struct pk_writer *out);

#endif
