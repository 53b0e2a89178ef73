/* A sum as a file, for another job to go on from (docs/formats/fleet.md). */
#ifndef PK_FLEET_PARTIAL_H
#define PK_FLEET_PARTIAL_H

#include "fleet/sealed.h"
#include "fleet/sum.h"

/* The sum must be settled. `out` is an empty writer in memory. */
PK_NODISCARD struct pk_error *pk_partial_write(const struct pk_fleet_sum *sum,
                                               struct pk_writer *out);

/* Adds the body of such a file to `sum`. */
PK_NODISCARD struct pk_error *pk_partial_add(struct pk_fleet_sum *sum, struct pk_cursor in);

#endif
