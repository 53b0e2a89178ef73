/* A summary of a piece of code that can be compared with another in a few instructions. */
#ifndef PK_MATCH_MODEL_SKETCH_H
#define PK_MATCH_MODEL_SKETCH_H

#include "code/arch/fingerprint.h"

/* A set of hashed features, one bit each. A zeroed sketch is empty. */
struct pk_sketch {
    uint64_t bits[2];
};

static inline void pk_sketch_add(struct pk_sketch *sketch, uint64_t hash) {
    sketch->bits[(hash >> 6) & 1] |= UINT64_C(1) << (hash & 63);
}

static inline void pk_sketch_merge(struct pk_sketch *sketch, struct pk_sketch other) {
    sketch->bits[0] |= other.bits[0];
    sketch->bits[1] |= other.bits[1];
}

static inline bool pk_sketch_is_empty(struct pk_sketch sketch) {
    return !(sketch.bits[0] | sketch.bits[1]);
}

/* The share of their features that both have. One if neither has any. */
float pk_sketch_similarity(struct pk_sketch a, struct pk_sketch b);

void pk_sketch_add_instruction(struct pk_sketch *sketch, const struct pk_instruction_print *print);

#endif
