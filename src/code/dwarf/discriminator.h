/*
 * What clang packs into a DWARF discriminator, unless it is flow-sensitive and so used whole.
 *
 * From the low end come a base discriminator, a duplication factor and a copy number. Each is a
 * single 1 bit if it is zero, and otherwise 7 or 14 bits. Three such bits in a row would encode
 * nothing, so they mark the ID of a call's pseudo probe instead.
 */
#ifndef PK_CODE_DWARF_DISCRIMINATOR_H
#define PK_CODE_DWARF_DISCRIMINATOR_H

#include <stdbool.h>
#include <stdint.h>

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
static inline uint32_t pk_discriminator_base(uint32_t packed) {
    if ((packed & 7) != 7 || packed == 7)
        return pk_discriminator_take(&packed);
    return packed & PK_PROBE_KEEPS_BASE ? (packed >> 16) & 7 : pk_discriminator_probe(packed);
}

/* How many runs of the source line one run of an unrolled or vectorized instruction stands for. */
static inline uint32_t pk_discriminator_factor(uint32_t packed) {
    pk_discriminator_take(&packed);
    const uint32_t factor = pk_discriminator_take(&packed);
    return factor ? factor : 1;
}

#endif
