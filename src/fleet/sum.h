/*
 * The counts of many recordings, by build, with a ledger of where they came from. It is the same
 * in whatever order and grouping they are added.
 *
 * Samples fade from the newest recording, which is known only at the end. So time is cut into eras
 * of one half-life. Within an era later counts weigh more, up to double, in exact integers. In the
 * end each era is halved once for each that follows it.
 */
#ifndef PK_FLEET_SUM_H
#define PK_FLEET_SUM_H

#include "base/interner.h"
#include "events/counts.h"

enum pk_entry_state {
    PK_ENTRY_COUNTED,
    PK_ENTRY_NO_BUILD, /* Its build cannot be had. */
    PK_ENTRY_INVALID,  /* These two are of a whole recording. */
    PK_ENTRY_EMPTY,
};

/* One build in one recording. In a sum, each text is followed by a null byte. */
struct pk_ledger_entry {
    struct pk_str recording, host;
    struct pk_str build;   /* Its key. */
    struct pk_str program; /* The path that it ran from. */
    struct pk_str problem; /* Why it is invalid; or for one that was counted, a warning. */
    uint64_t time;
    uint64_t samples; /* Times the input's weight. */
    enum pk_entry_state state;
    bool has_stacks;
    bool has_file_time; /* The recording gives none. */
};

struct pk_era {
    struct pk_str build;
    uint64_t number;
    struct pk_trace_table table;
};

/* Set `half_life` in a zeroed one. */
struct pk_fleet_sum {
    uint64_t half_life;
    uint64_t newest; /* The time of the latest entry that was counted. */
    PK_VECTOR(struct pk_ledger_entry) ledger;
    PK_VECTOR(struct pk_era) eras;
    struct pk_interner text;
};

PK_NODISCARD struct pk_error *pk_fleet_sum_note(struct pk_fleet_sum *sum,
                                                struct pk_ledger_entry entry);

/* Notes an entry, and adds its counts `weight` times. */
PK_NODISCARD struct pk_error *pk_fleet_sum_count(struct pk_fleet_sum *sum,
                                                 struct pk_ledger_entry entry,
                                                 const struct pk_event_counts *counts,
                                                 uint64_t weight);

/* For counts that an era of another sum held. */
PK_NODISCARD struct pk_error *pk_fleet_sum_add_era(struct pk_fleet_sum *sum, struct pk_str build,
                                                   uint64_t era,
                                                   const struct pk_branch_trace *traces,
                                                   size_t count);

PK_NODISCARD struct pk_error *pk_fleet_sum_add(struct pk_fleet_sum *sum,
                                               const struct pk_fleet_sum *other);

/* Puts the ledger and the eras in order. Fails if a recording was counted twice. */
PK_NODISCARD struct pk_error *pk_fleet_sum_settle(struct pk_fleet_sum *sum);

bool pk_is_same_recording(const struct pk_ledger_entry *a, const struct pk_ledger_entry *b);

/* What is left of a sample from that time: from 0 to 1. */
double pk_fleet_sum_fading(const struct pk_fleet_sum *sum, uint64_t time);

/* Fills zeroed `counts` with what is left of one build's. */
PK_NODISCARD struct pk_error *pk_fleet_sum_faded(const struct pk_fleet_sum *sum,
                                                 struct pk_str build,
                                                 struct pk_event_counts *counts);

void pk_fleet_sum_deinit(struct pk_fleet_sum *sum);

#endif
