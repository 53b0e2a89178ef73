/*
 * Turns a recording of a binary that BOLT rewrote into a profile of the binary that BOLT was given.
 *
 * Branches are counted as for any binary, and their ends are then translated. Fall-throughs come
 * from the table and not from the code, because BOLT joins blocks that the original kept apart.
 */
#ifndef PK_GEN_BOLT_ORIGINS_H
#define PK_GEN_BOLT_ORIGINS_H

#include "code/cfg/translation.h"
#include "code/code.h"
#include "gen/bolt/convert.h"

struct pk_origins {
    const struct pk_image *image; /* Of the rewritten binary. */
    struct pk_translation table;
    struct pk_str *names; /* By fragment: what BOLT calls it in the original. */
    struct pk_interner made_names;
    PK_VECTOR(struct pk_pair) original_blocks; /* Sorted keys: function above, origin below. */
};

/* Fails if the binary has no table. Release the zeroed `origins` even on failure. */
PK_NODISCARD struct pk_error *pk_origins_init(struct pk_origins *origins,
                                              const struct pk_image *image);

/* Counts the fall-throughs in rewritten code, and takes those runs out of `counts`. */
PK_NODISCARD struct pk_error *pk_origins_take_runs(const struct pk_origins *origins,
                                                   struct pk_code *code,
                                                   struct pk_event_counts *counts,
                                                   struct pk_fdata *profile,
                                                   struct pk_bolt_tally *tally);

/* Adds `recorded`, whose places are those of the rewritten binary, to `profile`. */
PK_NODISCARD struct pk_error *pk_origins_translate(const struct pk_origins *origins,
                                                   const struct pk_fdata *recorded,
                                                   struct pk_fdata *profile);

void pk_origins_deinit(struct pk_origins *origins);

#endif
