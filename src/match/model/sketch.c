#include "match/model/sketch.h"

/* Of two words. The builtin would be a library call on a baseline x86-64. */
static unsigned count_bits(uint64_t low, uint64_t high) {
    low -= (low >> 1) & 0x5555555555555555U;
    high -= (high >> 1) & 0x5555555555555555U;
    const uint64_t pairs = 0x3333333333333333U, nibbles = 0x0f0f0f0f0f0f0f0fU;
    const uint64_t sums =
        (low & pairs) + ((low >> 2) & pairs) + (high & pairs) + ((high >> 2) & pairs);
    return (unsigned)((((sums & nibbles) + ((sums >> 4) & nibbles)) * 0x0101010101010101U) >> 56);
}

float pk_sketch_similarity(struct pk_sketch a, struct pk_sketch b) {
    const unsigned either = count_bits(a.bits[0] | b.bits[0], a.bits[1] | b.bits[1]);
    const unsigned both = count_bits(a.bits[0] & b.bits[0], a.bits[1] & b.bits[1]);
    return either ? (float)both / (float)either : 1;
}

void pk_sketch_add_instruction(struct pk_sketch *sketch, const struct pk_instruction_print *print) {
    if (print->is_incidental)
        return;
    pk_sketch_add(sketch, print->operation);
    pk_sketch_add(sketch, print->detail);
}
