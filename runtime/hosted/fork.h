/*
 * Giving the child of a fork a segment of its own, in its parent's file. The parent prepares it
 * beforehand, through the open file, so the child has only to map it. No name is opened for that.
 *
 * Where no segment can be had, as when the program has closed the file and can no longer open it,
 * the parent's mapping is all there is. A child that starts from zero then counts in it too. One
 * that inherits becomes its guest, as guest.h says.
 */
#ifndef PK_RUNTIME_FORK_H
#define PK_RUNTIME_FORK_H

#include "runtime/hosted/lease.h"

/* `is_own` says that this process began the lease. After a failure, try again or share. */
int pk_rt_fork_prepare(struct pk_rt_lease *lease, bool is_own);
void pk_rt_fork_prepare_to_share(struct pk_rt_lease *lease);

void pk_rt_fork_in_parent(struct pk_rt_lease *lease, bool has_failed);

/* False if the child counts in its parent's lease. If true, it has its own or none. */
bool pk_rt_fork_in_child(struct pk_rt_lease *lease);

#endif
