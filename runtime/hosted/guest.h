/*
 * The child of a coverage build for which no segment could be had. It counts in private, as with
 * compiler-rt, and in the end adds that to its host: the ancestor whose segment it has mapped.
 */
#ifndef PK_RUNTIME_GUEST_H
#define PK_RUNTIME_GUEST_H

#include "runtime/hosted/lease.h"

/* In the host, before the fork: a copy of its own counts, without those of earlier guests. */
struct pk_rt_span pk_rt_guest_prepare(void);

/* In the child. It is left with those counts, and no lease. */
void pk_rt_guest_begin(struct pk_rt_lease *lease, struct pk_rt_span counts);

/* Moves the module's counts to the host's segment. False if this process is no guest. */
bool pk_rt_guest_add_to_host(void);

/* For the guard against truncation. */
bool pk_rt_guest_rescue(const void *address);

void pk_rt_guest_end(void);

#endif
