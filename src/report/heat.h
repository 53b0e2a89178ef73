/*
 * Where a subject's counts lie, by function and by stack, beside those of an optional base.
 * A weight is the sum of line counts: totals that files state need not add up.
 */
#ifndef PK_REPORT_HEAT_H
#define PK_REPORT_HEAT_H

#include "report/subject.h"

enum pk_heat_side { PK_HEAT_OWN, PK_HEAT_BASE, PK_HEAT_SIDES };

/* Over all its contexts and inlined copies. */
struct pk_function_heat {
    uint64_t self;
    uint64_t total; /* With all that is below it. Recursion counts once. */
    uint64_t hottest_line;
    uint64_t entries;
    bool is_listed;
};

/* Stacks are told apart by names only, not by call sites. A parent comes before its children. */
struct pk_heat_frame {
    uint32_t parent; /* PK_NONE at the top. */
    uint32_t name;
    uint64_t self; /* Of the subject. */
    uint64_t totals[PK_HEAT_SIDES];
    bool is_called; /* Otherwise it is only ever inlined. */
};

struct pk_heat {
    struct pk_interner names;
    PK_VECTOR(struct pk_function_heat) functions[PK_HEAT_SIDES]; /* Both by name. */
    PK_VECTOR(struct pk_heat_frame) frames;
    struct pk_map frame_numbers;
    uint64_t totals[PK_HEAT_SIDES];
    bool has_stacks;
};

/* `heat` must be zeroed. `base` may be null. */
PK_NODISCARD struct pk_error *pk_heat_measure(struct pk_heat *heat,
                                              const struct pk_subject *subject,
                                              const struct pk_subject *base);

void pk_heat_deinit(struct pk_heat *heat);

#endif
