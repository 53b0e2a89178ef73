/* Takes a job's inputs into one sum, on several threads and through the cache. */
#ifndef PK_FLEET_GATHER_H
#define PK_FLEET_GATHER_H

#include "fleet/store.h"
#include "fleet/sum.h"

/* Fills an empty sum and settles it. A bad recording is no error, but an entry of the ledger. */
PK_NODISCARD struct pk_error *pk_fleet_gather(const struct pk_fleet_job *job,
                                              struct pk_store *store, struct pk_fleet_sum *sum,
                                              size_t *from_cache);

#endif
