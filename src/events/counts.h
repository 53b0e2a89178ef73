/*
 * The sums over a recording that flat profiles and BOLT profiles are made from. A trace is a taken
 * branch together with the run of code that followed it, up to the next taken branch. So one table
 * gives both the branches (from, to) and the fall-through ranges (to, end).
 */
#ifndef PK_EVENTS_COUNTS_H
#define PK_EVENTS_COUNTS_H

#include "events/recording.h"

/* The `end` of the newest branch of a sample. */
#define PK_NO_END UINT64_C(0)

/* Any of the addresses may be PK_OUTSIDE, but not `from` and `to` both. */
struct pk_branch_trace {
    uint64_t from;
    uint64_t to;
    uint64_t end; /* The source of the next taken branch. Nothing is checked against the code. */
    uint64_t count;
    uint64_t mispredicted;
};

static inline uint64_t pk_trace_hash(uint64_t from, uint64_t to, uint64_t end) {
    return (from * 0x9e3779b97f4a7c15U + to * 0xbf58476d1ce4e5b9U + end * 0x94d049bb133111ebU) >>
           32;
}

/* Traces in no set order, each once. Zeroed, it is empty. */
struct pk_trace_table {
    PK_VECTOR(struct pk_branch_trace) traces;
    struct pk_index index;
};

PK_NODISCARD struct pk_error *pk_trace_table_add(struct pk_trace_table *table,
                                                 struct pk_branch_trace trace);

/* Adds each of them `weight` times. */
PK_NODISCARD struct pk_error *pk_trace_table_add_all(struct pk_trace_table *table,
                                                     const struct pk_branch_trace *traces,
                                                     size_t count, uint64_t weight);

void pk_trace_table_deinit(struct pk_trace_table *table);

/* Zeroed, it is empty. */
struct pk_event_counts {
    PK_VECTOR(struct pk_branch_trace) traces; /* By rising `from`, `to` and `end`. */
    PK_VECTOR(struct pk_pair) addresses;      /* Each sampled address, rising, with its count. */
    uint64_t without_branches;                /* Samples in the binary that have none. */
};

/* Reads the recording into zeroed `counts`. */
PK_NODISCARD struct pk_error *pk_count_events(struct pk_recording *recording,
                                              const struct pk_event_request *request,
                                              struct pk_event_counts *counts);

/* The same, but leaves them in no set order. */
PK_NODISCARD struct pk_error *pk_count_events_unsorted(struct pk_recording *recording,
                                                       const struct pk_event_request *request,
                                                       struct pk_event_counts *counts);

/* Puts traces and addresses that were appended in order, and sums the repeats. */
PK_NODISCARD struct pk_error *pk_event_counts_sort(struct pk_event_counts *counts);

/* Adds `part` to `sum`, and may empty it. */
PK_NODISCARD struct pk_error *pk_event_counts_add(struct pk_event_counts *sum,
                                                  struct pk_event_counts *part);

void pk_event_counts_deinit(struct pk_event_counts *counts);

#endif
