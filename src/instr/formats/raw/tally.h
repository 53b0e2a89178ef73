/*
 * Adds up runs of one module without looking at its functions: the counter section is added to an
 * array of the same shape, and the bitmap section is ORed into another.
 */
#ifndef PK_INSTR_FORMATS_RAW_TALLY_H
#define PK_INSTR_FORMATS_RAW_TALLY_H

#include "instr/formats/raw/reader.h"
#include "instr/value_table.h"

/* No program counts this far, so a raw counter above it has been overwritten. */
#define PK_LARGEST_RAW_COUNT (UINT64_C(1) << 56)

/* Zero it and set `module`. */
struct pk_raw_tally {
    const struct pk_raw_module *module;
    uint64_t runs;
    uint64_t bound; /* No sum is larger. */
    uint64_t *counters;
    uint8_t *bitmap;
    struct pk_value_table values;
    struct pk_value_memo *memos;
};

/* Adds the run and sets `*added`, unless it has an impossible counter or a sum could overflow. */
PK_NODISCARD struct pk_error *pk_raw_tally_add(struct pk_raw_tally *tally,
                                               const struct pk_raw_run *run, uint64_t weight,
                                               bool *added);

/* The sums as a profile, which borrows all but its value pools. A run must have been added. */
PK_NODISCARD struct pk_error *pk_raw_tally_view(const struct pk_raw_tally *tally,
                                                struct pk_instr_profile *view);
void pk_raw_tally_view_deinit(struct pk_instr_profile *view);

void pk_raw_tally_deinit(struct pk_raw_tally *tally);

#endif
