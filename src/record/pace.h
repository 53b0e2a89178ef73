/*
 * Making bursts last equally long. A burst starts at a random time, so code is counted in true
 * proportion only if each burst covers the same time, and time is not what running ahead measures.
 * The runner counts the instructions. What remains is mostly waiting for memory and mispredicted
 * branches. Small models of a cache and a predictor guess at those, and the burst is shortened by
 * the time that they take. All costs are in instructions.
 */
#ifndef PK_RECORD_PACE_H
#define PK_RECORD_PACE_H

#include "record/burst.h"

enum { PK_PACE_HISTORIES = 3, PK_PACE_ENTRIES = 1 << 16, PK_RECENT_PAGES = 1024 };

/* The pages of data that bursts have touched lately, direct-mapped. Starts zeroed. */
struct pk_recent_pages {
    uint64_t starts[PK_RECENT_PAGES];
};

/* What a burst pays the first time that it touches the page. */
uint32_t pk_page_cost(struct pk_recent_pages *recent, uint64_t start);

/* What a system call adds to a thread's time in user mode. */
uint32_t pk_call_cost(long number);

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
