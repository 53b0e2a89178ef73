/* Keeping a fair sample of the runs' temporal traces, in the box of wire/pool_layout.h. */
#ifndef PK_RUNTIME_TRACES_H
#define PK_RUNTIME_TRACES_H

#include "runtime/hosted/change.h"

bool pk_rt_has_trace(const struct pk_rt_profile *profile);

/* Sets `*box` to where the module's box is in the file, unless it says so already, or makes one. */
int pk_rt_traces_find_box(struct pk_rt_file *file, size_t *box);

/* Once `change` is committed, the box at `offset` has seen the profile's trace, if it has one. */
int pk_rt_traces_add(struct pk_rt_change *change, size_t offset,
                     const struct pk_rt_profile *profile);

#endif
