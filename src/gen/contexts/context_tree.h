/*
 * The contexts of a frozen profile, as a tree in which a subtree can be moved to its function's
 * root and merged with what is there. No counts are copied until the end: a context's body is just
 * a list of the profile's nodes. Contexts and bodies both start with the numbers of those nodes.
 */
#ifndef PK_GEN_CONTEXTS_CONTEXT_TREE_H
#define PK_GEN_CONTEXTS_CONTEXT_TREE_H

#include "base/reporter.h"
#include "sample/profile.h"

struct pk_context {
    uint64_t site;
    uint32_t name;
    uint32_t parent; /* PK_NONE for a root. */
    uint32_t first_child, next, previous;
    uint32_t body; /* PK_NONE if it has no profile. */
    bool is_linked;
    bool is_inlined;
};

struct pk_body_sum {
    uint32_t context; /* PK_NONE once it is part of another body. */
    uint32_t next_part, last_part;
    uint32_t attributes;
    uint64_t total, head;
    uint64_t first_site, first_count; /* Of its lowest line. UINT64_MAX if there is none. */
};

struct pk_context_tree {
    const struct pk_sample *profile;
    struct pk_context *contexts;
    struct pk_body_sum *bodies;
    struct pk_index index;
};

/* Release the zeroed `tree` even on failure. */
PK_NODISCARD struct pk_error *pk_context_tree_init(struct pk_context_tree *tree,
                                                   const struct pk_sample *profile);

void pk_context_tree_deinit(struct pk_context_tree *tree);

/* PK_NONE if absent. */
uint32_t pk_context_find(const struct pk_context_tree *tree, uint32_t parent, uint64_t site,
                         uint32_t name);

/* Moves a context and all below it to its function's root. */
PK_NODISCARD struct pk_error *pk_context_promote(struct pk_context_tree *tree, uint32_t context);

/* How often a context that has a profile was entered. */
uint64_t pk_context_entries(const struct pk_context_tree *tree, uint32_t context);

/* Fills an empty profile with the roots and the contexts that are marked as inlined. */
PK_NODISCARD struct pk_error *pk_context_tree_copy(const struct pk_context_tree *tree,
                                                   const struct pk_reporter *reporter,
                                                   struct pk_sample *result);

#endif
