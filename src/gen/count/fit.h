/*
 * Whether a recording is of this very binary. Sample profiles, fdata and matching all go by the one
 * measure and the one rule here.
 */
#ifndef PK_GEN_COUNT_FIT_H
#define PK_GEN_COUNT_FIT_H

#include "code/code.h"
#include "events/counts.h"

enum pk_verdict { PK_NO_EVIDENCE, PK_FITS, PK_MISFITS };

/* A taken branch and the code that ran after it, as they prove to be in the binary. */
struct pk_checked_trace {
    uint64_t from, to, end; /* PK_OUTSIDE unless an instruction starts there. */
    enum pk_flow flow;      /* At `from`. */
    enum pk_verdict branch; /* Whether the instruction at `from` can go to `to`. */
    enum pk_verdict run;    /* Whether code can run straight from `to` to `end`. */
};

/* `end` may be PK_NO_END, and stays so. */
PK_NODISCARD struct pk_error *pk_check_trace(struct pk_code *code, uint64_t from, uint64_t to,
                                             uint64_t end, struct pk_checked_trace *trace);

struct pk_evidence_count {
    uint64_t all, misfits;
};

/* Zeroed, it is empty. */
struct pk_recording_fit {
    struct pk_evidence_count branches, runs;
    struct pk_evidence_count addresses; /* Of plain samples, which must start an instruction. */
};

void pk_fit_add_trace(struct pk_recording_fit *fit, const struct pk_checked_trace *trace,
                      uint64_t count);

/* Measures the branches, or with `by_addresses` the plain samples. */
PK_NODISCARD struct pk_error *pk_fit_add_counts(struct pk_recording_fit *fit, struct pk_code *code,
                                                const struct pk_event_counts *counts,
                                                bool by_addresses);

/* Fails if too much of the recording at `path` does not fit, and warns of less. */
PK_NODISCARD struct pk_error *pk_judge_fit(const struct pk_recording_fit *fit,
                                           const struct pk_code *code, const char *path,
                                           const struct pk_reporter *reporter);

/* The same rule for any `share` of a profile. Returns `misfit`, warns of it, or frees it. */
PK_NODISCARD struct pk_error *pk_judge_misfit(double share, struct pk_error *misfit,
                                              const struct pk_reporter *reporter);

#endif
