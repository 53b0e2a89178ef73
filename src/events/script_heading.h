/* The columns that `perf script` prints before a sample's branches, or above its stack. */
#ifndef PK_EVENTS_SCRIPT_HEADING_H
#define PK_EVENTS_SCRIPT_HEADING_H

#include "base/span.h"

struct pk_script_heading {
    uint64_t ip;    /* Zero if absent. */
    bool is_padded; /* The address fills its column, as only perf would print it. */
    uint32_t pid;
    bool has_pid;
    bool may_be_thread; /* It is one number, not PID/TID. */
    struct pk_str event;
};

enum pk_heading_place { PK_ALONE, PK_BEFORE_BRANCHES, PK_ABOVE_STACK };

/* Any of `comm pid/tid [cpu] time: period event: ip symbol (file)`. A stack holds the address. */
struct pk_script_heading pk_script_parse_heading(struct pk_str text, enum pk_heading_place place);

/* Whether the line starts with a thread's name, padded to its column. */
bool pk_script_starts_with_name(struct pk_str line);

/* PID or PID/TID. The kernel is process -1. Without a TID, `thread` is the process. */
bool pk_script_parse_task(struct pk_str word, uint32_t *pid, uint32_t *thread);

#endif
