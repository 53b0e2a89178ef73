/*
 * A lease: one segment of a profile file, which this module of this process alone counts in. No
 * counter is shared between processes, so plain increments are never lost, and whatever ends the
 * process leaves its counts in the file.
 */
#ifndef PK_RUNTIME_LEASE_H
#define PK_RUNTIME_LEASE_H

#include "runtime/hosted/roster.h"
#include "runtime/hosted/shared_file.h"

struct pk_rt_lease {
    struct pk_rt_place place;
    struct pk_rt_handle handle; /* It outlasts the lease, to serve the next. */
    struct pk_rt_handle keepsake;
    struct pk_rt_span mapping; /* Of the whole segment. Null if there is no lease. */
    struct pk_rt_profile profile;
    size_t start;
    uint64_t owner;
    struct pk_rt_kin self;   /* Its seat in the family, if it has one. */
    bool has_counters;       /* The module's counters are the segment's, not just copied to it. */
    bool is_handle_borrowed; /* From the previous lease, which must not close it. */
    bool is_shared;          /* With children for whom no segment could be had. */
    volatile bool is_cut;    /* The file was truncated, and private memory has taken its place. */
};

/*
 * Begins a lease at `lease->place`, on a segment that holds all that the module has counted. With
 * `maps_counters` it is kept up to date, and takes the counts out of `previous` if that was. The
 * previous lease may have ended, or never begun. ENODEV means that the file cannot be shared.
 */
int pk_rt_lease_begin(struct pk_rt_lease *lease, bool maps_counters, struct pk_rt_lease *previous);

/*
 * False if the file was truncated. The module then has no lease, and its counts are private.
 * `*has_lost_some` says that those from before are not among them.
 */
bool pk_rt_lease_check(struct pk_rt_lease *lease, bool *has_lost_some);

/* For the guard against truncation: whether `address` is the lease's, and now harmless. */
bool pk_rt_lease_rescue(struct pk_rt_lease *lease, const void *address);

struct pk_rt_ending {
    /* What stays in the file: nothing if it is null, and the segment's own of what it lacks. */
    const struct pk_rt_profile *kept;
    bool keeps_counts; /* The module does too. */
    bool ends_run;     /* If not, the file still counts as this process's, should it call exec. */
};

/* ESTALE means that the file was damaged, and then the module keeps its counts regardless. */
int pk_rt_lease_end(struct pk_rt_lease *lease, struct pk_rt_ending ending);

/* Lets go of the segment without touching it, as the child of a fork must. */
void pk_rt_lease_abandon(struct pk_rt_lease *lease, bool keeps_counts);

/* Takes counts out of one profile and adds them to another, which other threads may be using. */
void pk_rt_move_live_counts(const struct pk_rt_profile *to, const struct pk_rt_profile *from);

#endif
