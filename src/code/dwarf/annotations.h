/*
 * With -profile-correlate=debug-info, each function's counters are a static variable in DWARF,
 * whose children give the rest of its record.
 */
#ifndef PK_CODE_DWARF_ANNOTATIONS_H
#define PK_CODE_DWARF_ANNOTATIONS_H

#include "code/dwarf/dwarf.h"

struct pk_annotation {
    const char *name; /* Lent while the DWARF is open. */
    uint64_t hash;
    uint64_t counters;      /* Their address. */
    uint64_t counter_count; /* Fits in 32 bits. */
};

struct pk_annotations {
    struct pk_annotation *items;
    size_t count, capacity;
};

/* Appends the complete ones. The profile's reader notices if counts then go unclaimed. */
PK_NODISCARD struct pk_error *pk_dwarf_read_annotations(struct pk_dwarf *dwarf,
                                                        struct pk_annotations *annotations);

#endif
