/* The few AArch64 instructions that form addresses, by their encodings in the Arm manual. */
#ifndef PK_CODE_ARCH_AARCH64_H
#define PK_CODE_ARCH_AARCH64_H

#include <stdbool.h>
#include <stdint.h>

#define PK_A64_NOP 0xd503201fU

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
