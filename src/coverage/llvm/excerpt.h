/* The coverage of one stretch of source: a whole file, or one part of a function. */
#ifndef PK_COVERAGE_LLVM_EXCERPT_H
#define PK_COVERAGE_LLVM_EXCERPT_H

#include "coverage/llvm/coverage.h"

/* A function, decoded. */
struct pk_llvm_instance {
    const struct pk_llvm_function *function;
    struct pk_cov_function decoded;
};

/* One of an instance's regions or decisions. */
struct pk_llvm_item {
    const struct pk_llvm_instance *instance;
    uint32_t index;
};

/* What is gathered beside the segments. */
struct pk_llvm_details {
    bool branches, expansions, decisions;
};

/* A zeroed one is empty. Gathering reuses its memory. Lists are in the order of the records. */
struct pk_llvm_excerpt {
    struct pk_cov_segments segments;
    PK_VECTOR(struct pk_cov_branch) branches;
    PK_VECTOR(struct pk_llvm_item) expansions;
    PK_VECTOR(struct pk_llvm_item) decisions;
    /* For gathering a file. */
    PK_VECTOR(struct pk_cov_region) regions;
    struct pk_llvm_instance instance;
    struct pk_arena copies;
};

/* All instantiations together. Macros that the file defines are in it too, wherever they are used.
 */
PK_NODISCARD struct pk_error *pk_llvm_excerpt_file(struct pk_llvm_excerpt *excerpt,
                                                   const struct pk_llvm_coverage *coverage,
                                                   const struct pk_llvm_file *file,
                                                   struct pk_llvm_details details);

/* Only a body has decisions. The excerpt borrows the instance. */
PK_NODISCARD struct pk_error *pk_llvm_excerpt_part(struct pk_llvm_excerpt *excerpt,
                                                   const struct pk_llvm_instance *instance,
                                                   uint32_t part, struct pk_llvm_details details);

void pk_llvm_excerpt_deinit(struct pk_llvm_excerpt *excerpt);

static inline const struct pk_cov_region *pk_llvm_region_of(struct pk_llvm_item expansion) {
    return &expansion.instance->decoded.regions.items[expansion.index];
}

static inline const struct pk_cov_decision *pk_llvm_decision_of(struct pk_llvm_item decision) {
    return &decision.instance->decoded.decisions.items[decision.index];
}

/*
 * Walks the parts under an expansion, each after those that it expands to, and gives PK_NONE at the
 * end. `part` is the last one that it gave, or PK_NONE to begin.
 */
uint32_t pk_llvm_next_nested_part(struct pk_llvm_item expansion, uint32_t part);

#endif
