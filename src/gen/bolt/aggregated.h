/*
 * BOLT's pre-aggregated input: a recording that some other tool has summed up already. Addresses
 * are link-time ones in hexadecimal, each perhaps after `BUILD_ID:`.
 *
 *     E event                          S address count           a plain sample
 *     B from to count mispredictions   T from to end count       a branch and the run after it
 *     F start end count                R from to end count       the same, for a return
 *
 * F is a run of code alone; `f` is one entered from outside its function, and `r` by a return.
 */
#ifndef PK_GEN_BOLT_AGGREGATED_H
#define PK_GEN_BOLT_AGGREGATED_H

#include "base/interner.h"
#include "events/counts.h"

/* Fills zeroed `counts`. Addresses that name another build ID than the target's are outside. */
PK_NODISCARD struct pk_error *pk_bolt_read_aggregated(const char *path, struct pk_bytes text,
                                                      const struct pk_event_target *target,
                                                      struct pk_event_counts *counts,
                                                      struct pk_interner *events);

/* Whether the first record of `text` is a pre-aggregated branch, run or sample. */
bool pk_bolt_looks_aggregated(struct pk_bytes text);

#endif
