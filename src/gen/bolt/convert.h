/*
 * Turns the sums over a recording into fdata. Hardware reports only taken branches, so the edges
 * that fell through are inferred: they lie between one branch's target and the next one's source.
 */
#ifndef PK_GEN_BOLT_CONVERT_H
#define PK_GEN_BOLT_CONVERT_H

#include "bolt/formats/fdata/model.h"
#include "code/cfg/image.h"
#include "events/counts.h"

/* Stand-ins for a trace's `from`, where pre-aggregated input gives a run of code but no branch. */
enum {
    PK_FROM_WITHIN = PK_OUTSIDE + 1, /* Some branch of the same function. */
    PK_FROM_ELSEWHERE,               /* Anything outside the function. */
    PK_FROM_RETURN,
};

/* What became of the recorded counts. */
struct pk_bolt_tally {
    uint64_t branches;          /* Those that start in a function. Or plain samples. */
    uint64_t misfit_branches;   /* The instruction there does no such thing: left out. */
    uint64_t misfit_runs;       /* Code that cannot be run straight through: left out. */
    uint64_t outside_functions; /* Plain samples that are left out. */
};

/* Both fill a zeroed profile and a zeroed tally. */
PK_NODISCARD struct pk_error *pk_bolt_from_traces(const struct pk_image *image,
                                                  const struct pk_event_counts *counts,
                                                  uint64_t threads, struct pk_fdata *profile,
                                                  struct pk_bolt_tally *tally);
PK_NODISCARD struct pk_error *pk_bolt_from_samples(const struct pk_image *image,
                                                   const struct pk_event_counts *counts,
                                                   struct pk_fdata *profile,
                                                   struct pk_bolt_tally *tally);

bool pk_bolt_is_return(const struct pk_image *image, const struct pk_branch_trace *trace);

/* Gives each trace that has no end the mean length of the others after the same branch. */
void pk_bolt_impute_ends(const struct pk_image *image, struct pk_event_counts *counts);

#endif
