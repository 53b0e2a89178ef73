/* Which source files the command line asks for, and where they are on this machine. */
#ifndef PK_COVERAGE_LLVM_SOURCES_H
#define PK_COVERAGE_LLVM_SOURCES_H

#include "base/interner.h"
#include "coverage/llvm/job.h"
#include "coverage/llvm/patterns.h"

struct pk_llvm_equivalence {
    struct pk_str recorded, local; /* Each is empty, or ends in a slash. */
};

struct pk_llvm_sources {
    struct pk_llvm_patterns ignored;
    PK_VECTOR(struct pk_llvm_equivalence) equivalences;
    struct pk_interner named;        /* Absolute local paths, in the order that they were met. */
    PK_VECTOR(uint32_t) named_alone; /* Those that were not found in a folder. */
    struct pk_arena arena;
};

/* `sources` must be zeroed. */
PK_NODISCARD struct pk_error *pk_llvm_sources_init(struct pk_llvm_sources *sources,
                                                   const struct pk_llvm_job *job);

/* The result is followed by a null byte if `recorded` is. */
PK_NODISCARD struct pk_error *pk_llvm_local_path(struct pk_llvm_sources *sources,
                                                 struct pk_str recorded, struct pk_str *local);

void pk_llvm_sources_deinit(struct pk_llvm_sources *sources);

#endif
