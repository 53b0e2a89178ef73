/*
 * How alike two BOLT profiles are. Each profile's counts are scaled to a sum of one, and the
 * overlap is the sum, over the edges, of the smaller of the two shares.
 */
#ifndef PK_BOLT_OVERLAP_OVERLAP_H
#define PK_BOLT_OVERLAP_OVERLAP_H

#include "bolt/listing.h"
#include "profile/kind.h"

/* Of the edges within a function, as shares of each profile's total. */
struct pk_function_overlap {
    double base_share, test_share;
    double common_share;
    double overlap;         /* With the function's own counts scaled to one. */
    uint32_t test_function; /* PK_NONE if the test lacks it. */
    bool has_other_hash;    /* Then its blocks are not the same ones, and nothing is common. */
};

struct pk_bolt_overlap {
    double edges[PK_EDGE_SORTS];
    double functions; /* Of the functions' totals, whatever their edges. */
    size_t in_both, only_in_base, only_in_test, with_other_hash;
    PK_VECTOR(struct pk_function_overlap) by_function; /* As numbered in the base. */
};

/* Both must be by block or by offset, and both of branches or of plain samples. */
PK_NODISCARD struct pk_error *pk_bolt_overlap_init(struct pk_bolt_overlap *overlap,
                                                   const struct pk_listing *base,
                                                   const struct pk_listing *test);

void pk_bolt_overlap_deinit(struct pk_bolt_overlap *overlap);

PK_NODISCARD pk_inspect_fn pk_bolt_print_overlap;
PK_NODISCARD pk_measure_fn pk_bolt_measure_overlap;

#endif
