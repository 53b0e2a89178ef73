/* All that we know of AArch64 instructions, by their encodings in the Arm manual. */
#ifndef PK_CODE_ARCH_AARCH64_H
#define PK_CODE_ARCH_AARCH64_H

#include "base/span.h"
#include "code/arch/flow.h"

#define PK_A64_NOP 0xd503201fU

enum { PK_A64_FRAME_POINTER = 29, PK_A64_STACK_POINTER = 31 };

/* The instruction at the start of `code`, which lies at `address`. */
struct pk_instruction pk_a64_decode(struct pk_bytes code, uint64_t address);

/* A word without its registers and addresses. The flags are those of pk_instruction_print. */
struct pk_a64_shape {
    uint32_t operation, constant;
    bool is_nop, is_incidental, is_comparison, is_conditional, is_negated;
};

struct pk_a64_shape pk_a64_shape_of(uint32_t word);

static inline unsigned pk_a64_rd(uint32_t word) { return word & 31; }
static inline unsigned pk_a64_rn(uint32_t word) { return word >> 5 & 31; }
static inline unsigned pk_a64_rm(uint32_t word) { return word >> 16 & 31; }
static inline uint64_t pk_a64_immediate12(uint32_t word) { return word >> 10 & 0xfff; }

static inline bool pk_a64_is_adr(uint32_t word) { return (word & 0x9f000000) == 0x10000000; }
static inline bool pk_a64_is_adrp(uint32_t word) { return (word & 0x9f000000) == 0x90000000; }
static inline bool pk_a64_is_br(uint32_t word) { return (word & 0xfffffc1f) == 0xd61f0000; }

/* add xd, xn, #immediate */
static inline bool pk_a64_is_add_immediate(uint32_t word) {
    return (word & 0xffc00000) == 0x91000000;
}

/* ldr xd, [xn, #8 * immediate] */
static inline bool pk_a64_is_load_at_offset(uint32_t word) {
    return (word & 0xffc00000) == 0xf9400000;
}

/* str xd, [xn, #8 * immediate] */
static inline bool pk_a64_is_store_at_offset(uint32_t word) {
    return (word & 0xffc00000) == 0xf9000000;
}

/* stp xt, xu, [xn, #positive] */
static inline bool pk_a64_is_store_pair(uint32_t word) { return (word & 0xffe00000) == 0xa9000000; }

/* mov xd, xm */
static inline bool pk_a64_is_move(uint32_t word) { return (word & 0x7fe0ffe0) == 0x2a0003e0; }

/* cmp xn, #immediate */
static inline bool pk_a64_is_compare_immediate(uint32_t word) {
    return (word & 0x7fc0001f) == 0x7100001f;
}

/* b.cond */
static inline bool pk_a64_is_branch_if(uint32_t word) { return (word & 0xff000010) == 0x54000000; }

/* add xd, xn, xm, lsl #N */
static inline bool pk_a64_is_shifted_add(uint32_t word) {
    return (word & 0xffe00000) == 0x8b000000;
}
/* add xd, xn, wm, sxtb #N and the like */
static inline bool pk_a64_is_extended_add(uint32_t word) {
    return (word & 0xffe00000) == 0x8b200000;
}
static inline bool pk_a64_is_add(uint32_t word) {
    return pk_a64_is_shifted_add(word) || pk_a64_is_extended_add(word);
}

/* A load of one, two or four bytes from [xn, xm]. */
static inline bool pk_a64_is_indexed_load(uint32_t word) {
    return (word & 0x3f200c00) == 0x38200800 && (word >> 22 & 3) != 0 && word >> 30 != 3;
}

/* The signed 21 bits of an adr or adrp. */
static inline uint64_t pk_a64_distance(uint32_t word) {
    const uint64_t field = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), sign = 1 << 20;
    return (field ^ sign) - sign;
}

/* What the adrp at `address` gives. */
static inline uint64_t pk_a64_page(uint32_t word, uint64_t address) {
    return (address & ~(uint64_t)0xfff) + (pk_a64_distance(word) << 12);
}

#endif
