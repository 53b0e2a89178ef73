/*
 * A lease: one segment of a profile file, which this module of this process alone counts in. No
 * counter is ever shared between processes, so plain increments are never lost, and whatever ends
 * the process leaves its counts in the file.
 */
#ifndef PK_RUNTIME_LEASE_H
#define PK_RUNTIME_LEASE_H

#include "runtime/hosted/shared_file.h"

struct pk_rt_lease {
    struct pk_rt_place place;
    struct pk_rt_claim claim; /* Its mapping is null if there is no lease. */
    struct pk_rt_profile profile;
    size_t start;
    bool has_counters; /* The module's counters are the segment's, not just copied to it. */
};

/*
 * Begins a lease at `lease->place`, on a segment that holds all that the module has counted. With
 * `maps_counters` it is kept up to date, and takes the counts out of `previous`, a lease that was.
 * `previous` may be null. ENODEV means that the file cannot be shared.
 */
int pk_rt_lease_begin(struct pk_rt_lease *lease, bool maps_counters,
                      const struct pk_rt_lease *previous);

/* Whether the lease's file is still where it was. */
bool pk_rt_lease_is_in_place(const struct pk_rt_lease *lease);

/*
 * Ends the lease, and leaves `kept` in the file: nothing if it is null, and the segment's own
 * counts if its counters are null. `keeps_counts` is what the module is left with. ESTALE means
 * that the file is gone or damaged, and then the module keeps its counts regardless.
 */
int pk_rt_lease_end(struct pk_rt_lease *lease, const struct pk_rt_profile *kept, bool keeps_counts);

/* Lets go of the segment without touching it, as the child of a fork must. */
void pk_rt_lease_abandon(struct pk_rt_lease *lease, bool keeps_counts);

#endif
