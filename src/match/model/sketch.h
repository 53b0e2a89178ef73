/* A summary of a piece of code that can be compared with another in a few instructions. */
#ifndef PK_MATCH_MODEL_SKETCH_H
#define PK_MATCH_MODEL_SKETCH_H

#include "base/hash.h"
#include "base/vector_unit.h"

/* A set of hashed features, one bit each. A zeroed sketch is empty. Its words fit vector lanes. */
enum { PK_SKETCH_WORDS = 4 };
struct pk_sketch {
    uint32_t bits[PK_SKETCH_WORDS];
};

static inline void pk_sketch_add(struct pk_sketch *sketch, uint64_t hash) {
    sketch->bits[hash / 32 % PK_SKETCH_WORDS] |= UINT32_C(1) << (hash % 32);
}

static inline void pk_sketch_merge(struct pk_sketch *sketch, struct pk_sketch other) {
    for (size_t i = 0; i < PK_SKETCH_WORDS; i++)
        sketch->bits[i] |= other.bits[i];
}

static inline bool pk_sketch_is_empty(struct pk_sketch sketch) {
    return !(sketch.bits[0] | sketch.bits[1] | sketch.bits[2] | sketch.bits[3]);
}

static inline uint64_t pk_sketch_hash(struct pk_sketch sketch) {
    return pk_hash_pair((uint64_t)sketch.bits[1] << 32 | sketch.bits[0],
                        (uint64_t)sketch.bits[3] << 32 | sketch.bits[2]);
}

/* How many features both have. The builtin would be a library call, and would not vectorize. */
static PK_FOR_ANY_UNIT int32_t pk_sketch_overlap(struct pk_sketch a, struct pk_sketch b) {
    uint32_t by_byte = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < PK_SKETCH_WORDS; i++) {
        const uint32_t both = a.bits[i] & b.bits[i];
        const uint32_t by_pair = both - ((both >> 1) & 0x55555555);
        const uint32_t by_nibble = (by_pair & 0x33333333) + ((by_pair >> 2) & 0x33333333);
        by_byte += (by_nibble + (by_nibble >> 4)) & 0x0f0f0f0f;
    }
    by_byte += by_byte >> 16;
    return (int32_t)((by_byte + (by_byte >> 8)) & 0xff);
}

static inline int32_t pk_sketch_size(struct pk_sketch sketch) {
    return pk_sketch_overlap(sketch, sketch);
}

/* The share of their features that both have. `sizes` is the sum of theirs; if zero, so is this. */
static PK_FOR_ANY_UNIT float pk_sketch_similarity(struct pk_sketch a, struct pk_sketch b,
                                                  int32_t sizes) {
    const int32_t both = pk_sketch_overlap(a, b), either = sizes - both;
    return (float)both / (float)(either > 1 ? either : 1);
}

#endif
