/* Adding one profile to another of the same fingerprint. */
#ifndef PK_RUNTIME_MERGE_H
#define PK_RUNTIME_MERGE_H

#include "runtime/core/values.h"

/* It writes only where the bytes differ, so pages that are blank stay clean. */
void pk_rt_fill(struct pk_rt_span span, uint8_t byte);

/* Makes counters and bitmap say that nothing has run. */
void pk_rt_clear_counts(const struct pk_rt_profile *profile);

uint64_t pk_rt_saturating_sum(uint64_t a, uint64_t b);

/* Of two timestamps it keeps the earlier. */
void pk_rt_add_timestamps(const struct pk_rt_profile *to, const struct pk_rt_profile *from);

/* Adds counters, bitmap and timestamps. */
void pk_rt_add_counts(const struct pk_rt_profile *to, const struct pk_rt_profile *from);

/*
 * Adds no timestamps, and leaves the 64-bit counters to `add`. The rest are marks, which mean the
 * same however often they are added.
 */
typedef void pk_rt_counter_adder(void *context, uint8_t *sums, struct pk_rt_span counts);
void pk_rt_add_counts_with(const struct pk_rt_profile *to, const struct pk_rt_profile *from,
                           pk_rt_counter_adder *add, void *context);

/*
 * Adds value blocks that have been checked. The two profiles may have been loaded at different
 * addresses, so call targets and vtables are matched through their records. A site's targets that
 * have no record are numbered 1, 2, 3 and so on. Added into one, they would outrank known targets.
 * `from` is null if the addresses are known to be the same.
 */
void pk_rt_add_values(struct pk_rt_values *to, const struct pk_rt_profile *from,
                      struct pk_rt_span blocks);

/* Without records, timestamps cannot be told from counts. */
static inline bool pk_rt_can_be_added(const struct pk_rt_profile *profile) {
    return profile->record_count || !(profile->version & PK_VARIANT_TEMPORAL);
}

/* Views `bytes` if they start with a sound profile that can be added to `module`. */
bool pk_rt_parse_for_merging(struct pk_rt_profile *profile, struct pk_rt_span bytes,
                             const struct pk_rt_profile *module);

#endif
