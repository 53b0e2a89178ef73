/*
 * The segments of a family (roster.h). It leases them together and passes them from child to child,
 * so that a fork costs the same however many relatives there are. The last to leave frees them.
 */
#ifndef PK_RUNTIME_FAMILY_H
#define PK_RUNTIME_FAMILY_H

#include "runtime/hosted/absorb.h"
#include "runtime/hosted/roster.h"

/* Gives this process a seat for the segment that it has. The roster must be the file's. */
int pk_rt_family_join(struct pk_rt_file *file, size_t start, struct pk_rt_kin *self);

/* Reserves a seat and a blank segment for the child of `parent`, which may stand for none. */
int pk_rt_family_expect(struct pk_rt_file *file, struct pk_rt_kin parent, struct pk_rt_kin *child,
                        struct pk_rt_segment *segment);

/* Adds the segment of a seat that has been given up to the family's total, with `values` in place
 * of its own. */
int pk_rt_family_contribute(struct pk_rt_file *file, struct pk_rt_seat *seat,
                            struct pk_rt_span values);

/* Takes out of the segments of killed members what inheritance.h says is there too often. */
void pk_rt_family_correct(const struct pk_rt_file *file);

/* Gives a newborn child a tenth of a second to call exec, while there is someone to correct it. */
void pk_rt_family_await_exec(const struct pk_rt_seat *seat);

/* Once nobody is left: gives up the leases, so that the rest can be folded. That includes
 * `own_start`. */
void pk_rt_family_dissolve(struct pk_rt_file *file, size_t own_start);

#endif
