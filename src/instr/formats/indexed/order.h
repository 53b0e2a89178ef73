/*
 * The order of things in an indexed profile. Readers accept any, but equal bytes are what lets a
 * team check us against llvm-profdata with cmp, so this reproduces the order of its hash tables.
 */
#ifndef PK_INSTR_FORMATS_INDEXED_ORDER_H
#define PK_INSTR_FORMATS_INDEXED_ORDER_H

#include "instr/profile.h"

/* The records that share a name. */
struct pk_indexed_entry {
    uint64_t md5;
    uint32_t first, count; /* In `records`. */
    uint32_t next;         /* In the bucket's chain. */
};

struct pk_indexed_order {
    PK_VECTOR(uint32_t) records;
    PK_VECTOR(struct pk_indexed_entry) entries;
    PK_VECTOR(uint32_t) sequence; /* The entries, bucket by bucket. */
    uint32_t *heads;              /* Of each bucket's chain; PK_NONE if empty. */
    size_t bucket_count;
};

/*
 * The records of `profile` must be sorted by name. With `as_seen`, the order of those that share a
 * name depends on which was seen first, as in LLVM; without, only on their hashes.
 */
PK_NODISCARD struct pk_error *pk_indexed_order_init(struct pk_indexed_order *order,
                                                    const struct pk_instr_profile *profile,
                                                    bool as_seen);

void pk_indexed_order_deinit(struct pk_indexed_order *order);

#endif
