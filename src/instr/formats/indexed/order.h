/*
 * The order of things in an indexed profile. Readers accept any, but equal bytes are what lets a
 * team check us against llvm-profdata with cmp, so this reproduces the order of its hash tables.
 */
#ifndef PK_INSTR_FORMATS_INDEXED_ORDER_H
#define PK_INSTR_FORMATS_INDEXED_ORDER_H

#include "instr/profile.h"

/* The records that share a name. */
struct pk_indexed_entry {
    uint32_t hash;         /* The low half of its MD5. */
    uint32_t first, count; /* In `records`. */
};

struct pk_indexed_order {
    uint32_t *records; /* As in the profile, but that namesakes have changed places. */
    struct pk_indexed_entry *entries; /* Bucket by bucket. */
    size_t entry_count, bucket_count;
};

static inline size_t pk_indexed_bucket_of(const struct pk_indexed_order *order,
                                          const struct pk_indexed_entry *entry) {
    return entry->hash & (order->bucket_count - 1);
}

/*
 * The records of `profile` must be sorted by name. With `as_seen`, the order of those that share a
 * name depends on which was seen first, as in LLVM; without, only on their hashes.
 */
PK_NODISCARD struct pk_error *pk_indexed_order_init(struct pk_indexed_order *order,
                                                    const struct pk_instr_profile *profile,
                                                    bool as_seen);

void pk_indexed_order_deinit(struct pk_indexed_order *order);

#endif
