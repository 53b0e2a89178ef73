/*
 * Making bursts last equally long. A burst starts at a random time, so code is counted in true
 * proportion only if each burst covers the same time, and time is not what running ahead measures.
 * The runner evens out the instructions. What remains is mostly mispredicted branches, so a small
 * predictor guesses how many there are, and the burst is shortened by the time that they take.
 */
#ifndef PK_RECORD_PACE_H
#define PK_RECORD_PACE_H

#include "record/burst.h"

enum { PK_PACE_HISTORIES = 3, PK_PACE_ENTRIES = 1 << 16 };

/* Which branch followed a history of branches, for histories of rising length. Starts zeroed. */
struct pk_pace {
    struct pk_pace_entry {
        uint16_t history;
        uint16_t next;
    } tables[PK_PACE_HISTORIES][PK_PACE_ENTRIES];
    uint64_t histories[PK_PACE_HISTORIES];
};

/*
 * Learns from the burst's last run, which began at branch `first`. Returns the time that the run
 * stands for, as work, and drops the whole samples that lie past `limit`.
 */
uint64_t pk_pace_charge(struct pk_pace *pace, struct pk_burst *burst, size_t first, uint64_t limit);

#endif
