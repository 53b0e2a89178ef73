/*
 * How alike two profiles are. Each count is taken as a share of its profile's total, and the
 * overlap is the sum of the smaller share of each pair: 1 for profiles that differ only in scale.
 */
#ifndef PK_INSTR_OVERLAP_OVERLAP_H
#define PK_INSTR_OVERLAP_OVERLAP_H

#include "instr/profile.h"
#include "profile/kind.h"

/* One figure for the counters, and then one for each kind of value. */
enum { PK_OVERLAP_COUNTERS = 0, PK_OVERLAP_MEASURES = 1 + PK_VALUE_KINDS };

struct pk_overlap_figures {
    uint64_t entries; /* Functions, or within a function counters. */
    double of[PK_OVERLAP_MEASURES];
};

struct pk_overlap {
    const struct pk_instr_record *function; /* Null for the whole program. */
    struct pk_overlap_figures base, test;   /* Totals. */
    struct pk_overlap_figures common;
    struct pk_overlap_figures mismatched, only_in_test; /* Shares of the test profile. */
};

struct pk_overlap_options {
    bool context_sensitive;
    /* Functions get figures of their own if their name contains this, or a count reaches that. */
    const char *function;
    uint64_t value_cutoff;
};

struct pk_overlap_report {
    struct pk_overlap program;
    PK_VECTOR(struct pk_overlap) functions;
};

/* `base` must come from a merge. The report borrows from `test`. */
PK_NODISCARD struct pk_error *pk_instr_overlap(const struct pk_instr_profile *base,
                                               const struct pk_instr_profile *test,
                                               const struct pk_overlap_options *options,
                                               struct pk_overlap_report *report);

PK_NODISCARD pk_inspect_fn pk_instr_print_overlap;
PK_NODISCARD pk_measure_fn pk_instr_measure_overlap;

void pk_overlap_report_deinit(struct pk_overlap_report *report);

#endif
