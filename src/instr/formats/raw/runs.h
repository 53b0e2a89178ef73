/* A raw file once it has been checked. reader.h makes one. */
#ifndef PK_INSTR_FORMATS_RAW_RUNS_H
#define PK_INSTR_FORMATS_RAW_RUNS_H

#include "instr/formats/raw/live.h"
#include "instr/formats/raw/module.h"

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

#endif
