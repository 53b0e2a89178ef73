/*
 * What compilers pack into a DWARF discriminator. From the low end come a base discriminator, a
 * duplication factor and a copy number.
 *
 * GCC, from release 16, gives them 8, 7 and 11 bits. With clang, each is a
 * single 1 bit if it is zero, and otherwise 7 or 14 bits. Three such bits in a row would encode
 * nothing, so they mark the ID of a call's pseudo probe instead.
 */
#ifndef PK_CODE_DWARF_DISCRIMINATOR_H
#define PK_CODE_DWARF_DISCRIMINATOR_H

#include <stdbool.h>
#include <stdint.h>

enum pk_discriminator_style {
    PK_DISCRIMINATORS_OF_CLANG,
    PK_DISCRIMINATORS_WHOLE, /* Flow-sensitive ones, and those of an older GCC. */
    PK_DISCRIMINATORS_OF_GCC,
};

enum { PK_FIRST_GCC_THAT_PACKS = 16, PK_GCC_BASE_BITS = 8, PK_GCC_FACTOR_BITS = 7 };

enum { PK_PROBE_KEEPS_BASE = 1 << 28 };

/* Removes the lowest field from `*packed`. */
static inline uint32_t pk_discriminator_take(uint32_t *packed) {
    const uint32_t bits = *packed;
    if (bits & 1) {
        *packed >>= 1;
        return 0;
    }
    const bool is_long = bits & 0x40;
    *packed >>= is_long ? 14 : 7;
    return ((bits >> 1) & 0x1f) | (is_long ? (bits >> 2) & 0xfe0 : 0);
}

static inline uint32_t pk_discriminator_probe(uint32_t packed) {
    return (packed >> 3) & (packed & PK_PROBE_KEEPS_BASE ? 0x1fff : 0xffff);
}

/* The part that tells blocks on one line apart. A probe's ID serves where it left no room. */
static inline uint32_t pk_discriminator_base(enum pk_discriminator_style style, uint32_t packed) {
    if (style != PK_DISCRIMINATORS_OF_CLANG)
        return style == PK_DISCRIMINATORS_WHOLE ? packed : packed % (1U << PK_GCC_BASE_BITS);
    if ((packed & 7) != 7 || packed == 7)
        return pk_discriminator_take(&packed);
    return packed & PK_PROBE_KEEPS_BASE ? (packed >> 16) & 7 : pk_discriminator_probe(packed);
}

/* How many runs of the source line one run of an unrolled or vectorized instruction stands for. */
static inline uint32_t pk_discriminator_factor(enum pk_discriminator_style style, uint32_t packed) {
    uint32_t factor = 0;
    if (style == PK_DISCRIMINATORS_OF_GCC) {
        factor = (packed >> PK_GCC_BASE_BITS) % (1U << PK_GCC_FACTOR_BITS);
    } else if (style == PK_DISCRIMINATORS_OF_CLANG) {
        pk_discriminator_take(&packed);
        factor = pk_discriminator_take(&packed);
    }
    return factor ? factor : 1;
}

#endif
