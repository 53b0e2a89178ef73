/* Hashes for our own tables. */
#ifndef PK_BASE_HASH_H
#define PK_BASE_HASH_H

#include "base/span.h"

/* A bijection that spreads every input bit over the whole word. */
static inline uint64_t pk_hash_u64(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

static inline uint64_t pk_hash_pair(uint64_t first, uint64_t second) {
    return pk_hash_u64((first * 0x9e3779b97f4a7c15U) + (first >> 32) + pk_hash_u64(second));
}

/* The next number of the seeded sequence whose state is `*state`. */
static inline uint64_t pk_random_next(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15U;
    return pk_hash_u64(*state);
}

uint64_t pk_hash_bytes(const void *data, size_t size);

#endif
