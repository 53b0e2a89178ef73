/* Binary search in pairs that pk_sort_pairs() has ordered. */
#ifndef PK_BASE_SEARCH_H
#define PK_BASE_SEARCH_H

#include "base/sort.h"

/* The first place whose key is at least `key`, or `count`. */
static inline size_t pk_pairs_lower_bound(const struct pk_pair *pairs, size_t count, uint64_t key) {
    size_t low = 0;
    while (count) {
        const size_t half = count / 2;
        const bool is_below = pairs[low + half].key < key;
        low += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return low;
}

/* How many keys are at most `key`. */
static inline size_t pk_pairs_upper_bound(const struct pk_pair *pairs, size_t count, uint64_t key) {
    return key == UINT64_MAX ? count : pk_pairs_lower_bound(pairs, count, key + 1);
}

#endif
