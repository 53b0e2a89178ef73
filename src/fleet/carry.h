/* Makes one build's counts into a profile of the new build. */
#ifndef PK_FLEET_CARRY_H
#define PK_FLEET_CARRY_H

#include "fleet/store.h"
#include "fleet/summary.h"

/*
 * Decides the build's fate. If it is used, `out` gets its profile, as fdata or extbinary. A fault
 * of the build is no error, but its problem.
 */
PK_NODISCARD struct pk_error *pk_fleet_carry(const struct pk_fleet_job *job, struct pk_store *store,
                                             const struct pk_fleet_sum *sum,
                                             struct pk_fleet_build *build, struct pk_writer *out);

#endif
