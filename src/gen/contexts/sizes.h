/*
 * How many bytes of code a function takes, on its own and wherever it was inlined. The pre-inliner
 * takes the size under the callers that match best for what inlining it would cost.
 */
#ifndef PK_GEN_CONTEXTS_SIZES_H
#define PK_GEN_CONTEXTS_SIZES_H

#include "gen/sample/builder.h"

struct pk_size {
    uint64_t bytes;
    bool is_known;
    uint32_t any_caller; /* The first of the node's children, or PK_NONE. */
};

/* Zeroed, it is empty. */
struct pk_sizes {
    struct pk_trie callers; /* From a function outwards. A site is that of the call in the frame. */
    PK_VECTOR(struct pk_size) items; /* By node, after one for the root. */
};

/* Where LLVM keeps a frame among its siblings. Ties between contexts are settled in that order. */
static inline uint64_t pk_sibling_order(uint64_t name_md5, uint64_t site) {
    return name_md5 + 33 * ((uint64_t)pk_site_discriminator(site) << 32 | pk_site_line(site));
}

/* Measures the sampled functions. This may add names to the profile. */
PK_NODISCARD struct pk_error *pk_sizes_measure(struct pk_sizes *sizes, struct pk_builder *builder);

/* Follows a context outwards, from its function at site zero. Start with PK_SIZE_SEARCH. */
struct pk_size_search {
    uint32_t node;
    const struct pk_size *best;
};

#define PK_SIZE_SEARCH ((struct pk_size_search){PK_NONE})

/* False if the binary has no such caller, and the search is over. */
bool pk_sizes_narrow(const struct pk_sizes *sizes, struct pk_size_search *search,
                     struct pk_frame frame);

/* Without any match, the size under some other caller. */
uint64_t pk_sizes_result(const struct pk_sizes *sizes, struct pk_size_search search);

void pk_sizes_deinit(struct pk_sizes *sizes);

#endif
