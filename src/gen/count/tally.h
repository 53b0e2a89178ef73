/*
 * What is known before any name is looked up: how often each range of addresses ran and each branch
 * was taken, in each calling context. LLVM calls this an unsymbolized profile.
 */
#ifndef PK_GEN_COUNT_TALLY_H
#define PK_GEN_COUNT_TALLY_H

#include "gen/count/fit.h"
#include "gen/count/program.h"
#include "gen/count/trie.h"

enum pk_context_kind {
    PK_NO_CONTEXTS,
    PK_STACK_CONTEXTS, /* A node of `stacks`: the addresses of the calls that led here. */
    PK_NAMED_CONTEXTS, /* A node of the profile, which ends in the innermost inlined function. */
};

struct pk_tally_row {
    uint64_t from, to; /* A range includes both. A branch may come from PK_OUTSIDE. */
    uint64_t count;
    uint32_t context; /* PK_NONE for the empty one. */
};

/* Rows may repeat. */
struct pk_tally_rows {
    struct pk_tally_row *items;
    size_t count, capacity;
};

/* Zeroed, it is empty. */
struct pk_tally {
    enum pk_context_kind kind;
    struct pk_recording_fit fit; /* Of the input that is being added. */
    struct pk_trie stacks;
    struct pk_tally_rows ranges, branches;
    struct pk_tally_rows broken_ranges; /* Left out, since no code can have run that way. */
    struct pk_tally_rows vtable_loads;  /* From an instruction to the index of a symbol. */
};

void pk_tally_deinit(struct pk_tally *tally);

/* Leaves out what does not fit the code, and counts that in the report. */
PK_NODISCARD struct pk_error *pk_tally_add(struct pk_tally *tally, struct pk_gen_report *report,
                                           const struct pk_checked_trace *trace, uint64_t count,
                                           uint32_t branch_context, uint32_t range_context);

/* Brings the rows of each context together. */
PK_NODISCARD struct pk_error *pk_tally_group(struct pk_tally_rows *rows);

/* Sorts by context and addresses, and sums the repeats. */
void pk_tally_sum(struct pk_tally_rows *rows);

/* Removes the rows of the first context from `rest`, a borrowed view of grouped rows. */
struct pk_tally_rows pk_tally_take_context(struct pk_tally_rows *rest);

/* Cuts overlapping ranges into disjoint ones. */
struct pk_range_cutter {
    struct pk_tally_rows pieces; /* By rising address. What a range of zero covers is there too. */
    PK_VECTOR(struct pk_pair) ends;
};

PK_NODISCARD struct pk_error *pk_cut_ranges(struct pk_range_cutter *cutter,
                                            struct pk_tally_rows ranges);

void pk_range_cutter_deinit(struct pk_range_cutter *cutter);

#endif
