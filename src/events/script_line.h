/* The kinds of line that `perf script` prints (docs/formats/perf.md). */
#ifndef PK_EVENTS_SCRIPT_LINE_H
#define PK_EVENTS_SCRIPT_LINE_H

#include "events/readers.h"

/* The fields before a sample's branches, or above its stack: `comm pid time: event: ip symbol`. */
struct pk_script_heading {
    uint64_t ip; /* Zero if absent. */
    uint32_t pid;
    bool has_pid;
    struct pk_str event;
};

/* Where the first `0xFROM/0xTO` of `line` starts, or its size. */
size_t pk_script_find_branches(struct pk_str line);

/* With `expects_ip`, a lone number is the address; otherwise it is the process. */
struct pk_script_heading pk_script_parse_heading(struct pk_str text, bool expects_ip);

/* Adds the branches in `text` to the worker's. Stops at a damaged one and clears `is_whole`. */
PK_NODISCARD struct pk_error *
pk_script_parse_branches(struct pk_str text, struct pk_reading_worker *worker, bool *is_whole);

/* A line of a stack: an address alone or, after a tab, with its symbol. */
bool pk_script_parse_frame(struct pk_str line, uint64_t *address);

/* The start of the first `PERF_RECORD_` in `text`, or null. */
const char *pk_script_find_record(struct pk_str text);

/* Applies the record that `text` starts with, if it is a mapping, a fork or an exec. */
PK_NODISCARD struct pk_error *pk_script_apply_record(struct pk_str text,
                                                     struct pk_mappings *mappings, bool *is_whole);

#endif
