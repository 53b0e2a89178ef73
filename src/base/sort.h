/* Stable radix sorts for the two things that are sorted in bulk: numbers and names. */
#ifndef PK_BASE_SORT_H
#define PK_BASE_SORT_H

#include "base/error.h"
#include "base/span.h"

struct pk_pair {
    uint64_t key;
    uint64_t value;
};

/* By rising key. */
PK_NODISCARD struct pk_error *pk_sort_pairs(struct pk_pair *pairs, size_t count);

/* Sorts `numbers`, which index `strings`, as pk_str_compare() orders those. */
PK_NODISCARD struct pk_error *pk_sort_by_string_on(uint64_t threads, uint32_t *numbers,
                                                   size_t count, const struct pk_str *strings);

PK_NODISCARD static inline struct pk_error *pk_sort_by_string(uint32_t *numbers, size_t count,
                                                              const struct pk_str *strings) {
    return pk_sort_by_string_on(1, numbers, count, strings);
}

#endif
