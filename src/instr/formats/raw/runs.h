/* A raw file once it has been checked. reader.h makes one. */
#ifndef PK_INSTR_FORMATS_RAW_RUNS_H
#define PK_INSTR_FORMATS_RAW_RUNS_H

#include "base/reporter.h"
#include "instr/formats/raw/live.h"
#include "instr/formats/raw/module.h"

/* A value site at which a run saw something. */
struct pk_seen_site {
    const uint8_t *stored; /* Its values. */
    uint32_t number;       /* In the module. */
    uint8_t count, kind;
};

struct pk_seen_sites {
    struct pk_seen_site *items;
    size_t count, capacity;
};

/* A part that has been checked from end to end, with its module. */
struct pk_raw_run {
    struct pk_raw_part part;
    const struct pk_raw_module *module;
    struct pk_seen_sites seen;
};

struct pk_raw_file {
    PK_VECTOR(struct pk_raw_run) runs;
    PK_VECTOR(struct pk_live_copy) copies;
    uint64_t variant;
    bool has_records;
};

/*
 * Checks the run's value data at `file`, steps past it and lists its sites in order. Warns of
 * whatever the run lacks.
 */
PK_NODISCARD struct pk_error *pk_raw_find_values(struct pk_raw_run *run, struct pk_cursor *file,
                                                 const struct pk_reporter *reporter);

/* How many of the part's counters have counted something. */
size_t pk_raw_count_used(const struct pk_raw_part *part);

/* How many of those belong to no record, or to one without a name. */
size_t pk_raw_count_skipped(const struct pk_raw_run *run);

#endif
