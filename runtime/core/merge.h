/* Adding one profile to another of the same fingerprint. */
#ifndef PK_RUNTIME_MERGE_H
#define PK_RUNTIME_MERGE_H

#include "runtime/core/values.h"

/* Makes counters and bitmap say that nothing has run. It writes only where they say otherwise. */
void pk_rt_clear_counts(const struct pk_rt_profile *profile);

/*
 * Adds counters and bitmap. Of two timestamps it keeps the earlier. With `is_move` it takes each
 * count out of `from` as it goes, so that a kill leaves every count in one place or the other.
 */
void pk_rt_add_counts(const struct pk_rt_profile *to, const struct pk_rt_profile *from,
                      bool is_move);

/*
 * Adds value blocks that have been checked. The two profiles may have been loaded at different
 * addresses, so call targets and vtables are matched through their records. A target that has no
 * record becomes zero, which is what a reader would make of it.
 */
void pk_rt_add_values(struct pk_rt_values *to, const struct pk_rt_profile *from,
                      struct pk_rt_span blocks);

/* Views `bytes` if they start with a sound profile that can be added to `module`. */
bool pk_rt_parse_for_merging(struct pk_rt_profile *profile, struct pk_rt_span bytes,
                             const struct pk_rt_profile *module);

#endif
