/*
 * What machine code looks like once registers, addresses and stack slots are ignored: those change
 * with every build, while operations, constants and field offsets come from the source.
 */
#ifndef PK_MATCH_MODEL_SKETCH_H
#define PK_MATCH_MODEL_SKETCH_H

#include "code/arch/instruction.h"

/* A set of hashed features, one bit each. A zeroed sketch is empty. */
struct pk_sketch {
    uint64_t bits[2];
};

static inline void pk_sketch_add(struct pk_sketch *sketch, uint64_t hash) {
    sketch->bits[(hash >> 6) & 1] |= UINT64_C(1) << (hash & 63);
}

static inline bool pk_sketch_is_empty(struct pk_sketch sketch) {
    return !(sketch.bits[0] | sketch.bits[1]);
}

/* The share of their features that both have. One if neither has any. */
float pk_sketch_similarity(struct pk_sketch a, struct pk_sketch b);

struct pk_instruction_print {
    uint64_t operation; /* A conditional branch and its opposite have the same. */
    uint64_t detail;    /* The operation with its constants. */
    uint8_t size;
    bool is_nop;
    bool is_incidental; /* It only moves registers, spills them, or jumps: a matter of layout. */
    bool is_comparison;
    bool is_conditional;
    bool is_negated; /* Which of two opposite conditions it branches on. */
};

struct pk_fingerprinter {
    ZydisDecoder x86;
    uint16_t machine;
    uint64_t lowest_address, highest_address; /* A constant between these is an address. */
};

void pk_fingerprinter_init(struct pk_fingerprinter *printer, const struct pk_object *object);

/* Of the instruction at the start of `code`, which is not empty. */
struct pk_instruction_print pk_fingerprint(const struct pk_fingerprinter *printer,
                                           struct pk_bytes code);

void pk_sketch_add_instruction(struct pk_sketch *sketch, const struct pk_instruction_print *print);

#endif
