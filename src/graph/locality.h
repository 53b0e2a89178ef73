/*
 * Lays out sized items so that each set of them covers few pages. The sets come in chains, each set
 * containing the one before: the functions of a start-up's first moment, of its first half, of all
 * of it. So an item names only the smallest set of each chain that holds it.
 */
#ifndef PK_GRAPH_LOCALITY_H
#define PK_GRAPH_LOCALITY_H

#include "base/error.h"

enum { PK_CHAIN_LENGTH = 8 };

struct pk_locality {
    uint32_t page_size;
    size_t item_count;
    const uint32_t *sizes;    /* By item. None is zero. */
    const size_t *first_sets; /* Into `sets`, by item, and one more. */
    const uint32_t *sets;     /* PK_CHAIN_LENGTH * chain + place in it. An item's rise. */
    size_t chain_count;
    const float *weights; /* By set: what each page that it covers costs. */
};

/*
 * Balanced partitioning: halves `order`, then each half, keeping each set on one side as far as
 * its weight warrants. Where nothing is gained, items keep their order.
 */
PK_NODISCARD struct pk_error *pk_locality_partition(const struct pk_locality *problem,
                                                    uint64_t threads, uint32_t *order);

/* Reverses stretches of `order` where that brings the parts of sets together. */
PK_NODISCARD struct pk_error *pk_locality_untangle(const struct pk_locality *problem,
                                                   uint32_t *order);

#endif
