/* A profile of either format as plain lists of functions and edges, to be shown or compared. */
#ifndef PK_BOLT_LISTING_H
#define PK_BOLT_LISTING_H

#include "bolt/profile.h"

/* The only returns in fdata are those from outside the binary. */
enum pk_edge_sort { PK_EDGE_LOCAL, PK_EDGE_CALL, PK_EDGE_RETURN, PK_EDGE_SORTS };

struct pk_listed_function {
    uint64_t entries;
    uint64_t counts[PK_EDGE_SORTS]; /* Of the edges that start in it. Plain samples are local. */
    uint64_t hash;                  /* Zero in fdata. */
    /* False for a name that stands only for data, or for code outside the binary. */
    bool is_listed;
};

/* A zeroed listing is empty. */
struct pk_listing {
    /* From YAML, an offset is a block's number plus one, and zero is a call's target. */
    const struct pk_fdata *edges; /* The profile's own fdata, or `converted`. */
    struct pk_fdata converted;
    bool is_by_block;
    PK_VECTOR(struct pk_listed_function) functions; /* By the number of the name. */
    uint64_t totals[PK_EDGE_SORTS];
    uint64_t mispredicted;
};

/* The listing borrows the profile's fdata, and must not be moved. */
PK_NODISCARD struct pk_error *pk_listing_init(struct pk_listing *listing,
                                              const struct pk_bolt_profile *profile);

static inline enum pk_edge_sort pk_listing_sort(const struct pk_listing *listing,
                                                const struct pk_fdata_record *edge) {
    if (listing->edges->has_plain_samples || pk_fdata_is_local(edge))
        return PK_EDGE_LOCAL;
    return !edge->from.is_symbol && edge->to.offset ? PK_EDGE_RETURN : PK_EDGE_CALL;
}

struct pk_ranking {
    uint32_t *items;
    size_t count;
    size_t capacity;
};

/* The listed functions, by falling `keys[function]` and then by name. `ranking` must be zeroed. */
PK_NODISCARD struct pk_error *pk_listing_rank(const struct pk_listing *listing,
                                              const uint64_t *keys, struct pk_ranking *ranking);

/* Lists the functions by their entries or by their branches, as merge-fdata's -print does. */
PK_NODISCARD struct pk_error *pk_bolt_print_functions(const struct pk_bolt_profile *profile,
                                                      bool by_entries, struct pk_writer *out);

void pk_listing_deinit(struct pk_listing *listing);

#endif
