/*
 * A tally from sampled addresses alone. The samples in a basic block, divided by its length, are
 * taken for how often it ran and how often it made its direct calls. So slow instructions look hot.
 */
#ifndef PK_GEN_COUNT_ESTIMATE_H
#define PK_GEN_COUNT_ESTIMATE_H

#include "events/counts.h"
#include "gen/count/tally.h"

PK_NODISCARD struct pk_error *pk_estimate_blocks(struct pk_code *code,
                                                 const struct pk_event_counts *counts,
                                                 struct pk_tally *tally,
                                                 struct pk_gen_report *report);

#endif
