/*
 * Which old block each new block is, within one specification. Probes give the count of a piece of
 * source, but not how it divides among copies, nor anything of the blocks that the compiler made
 * up. Where the old code had the same copies and blocks, this finds them.
 */
#ifndef PK_MATCH_ALIGN_PAIRING_H
#define PK_MATCH_ALIGN_PAIRING_H

#include "match/align/plan.h"

struct pk_block_pair {
    uint32_t old, new;
    float trust;
    bool is_copy; /* The old block has several new ones, so its count is none of theirs. */
};

struct pk_block_partner {
    uint32_t block; /* The first, if `count` is not zero. */
    uint32_t count;
};

/* For a mark: the site of the other program that its own is tied to, if `copies` is not zero. */
struct pk_mark_partner {
    uint32_t site, copies;
    uint32_t block; /* Of the first copy. */
};

/* One of the two bodies. Its tables count from its first block and its first mark. */
struct pk_pairing_side {
    const struct pk_match_program *program;
    uint32_t first_block, first_mark;
    PK_VECTOR(struct pk_block_partner) blocks;
    PK_VECTOR(struct pk_mark_partner) marks;
    PK_VECTOR(uint32_t) tied_marks;
};

/* A zeroed pairing is empty. Refilling one costs as much as the specification, not its bodies. */
struct pk_pairing {
    PK_VECTOR(struct pk_block_pair) pairs;
    struct pk_pairing_side old, new;
};

/* Whether the specification joins two bodies with the same instructions in the same graph. */
bool pk_is_same_code(const struct pk_plan *plan, const struct pk_spec *spec);

/* Replaces what the pairing held. */
PK_NODISCARD struct pk_error *pk_pair_blocks(struct pk_pairing *pairing, const struct pk_plan *plan,
                                             const struct pk_spec *spec);

/*
 * Fills `old_edges` with the old edge, or PK_NONE, for each edge that leaves the new block. Returns
 * how many it found.
 */
size_t pk_pair_edges(const struct pk_pairing *pairing, const struct pk_plan *plan,
                     struct pk_block_pair pair, uint32_t *old_edges);

/* Gives back the tables, if making them again would cost no more than a body of this size does. */
void pk_pairing_trim(struct pk_pairing *pairing, size_t block_count);

void pk_pairing_deinit(struct pk_pairing *pairing);

#endif
