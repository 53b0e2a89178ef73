/* The kinds of line that `perf script` prints (docs/formats/perf.md). */
#ifndef PK_EVENTS_SCRIPT_LINE_H
#define PK_EVENTS_SCRIPT_LINE_H

#include "events/readers.h"

/* A line of a stack: an address alone or, after a tab, with its symbol. */
bool pk_script_parse_frame(struct pk_str line, uint64_t *address);

/* Whether the frame only names a call that was inlined at the address of the next line. */
bool pk_script_is_inlined_frame(struct pk_str line, struct pk_str following);

/* The start of the first `PERF_RECORD_` in `text`, or null. */
const char *pk_script_find_record(struct pk_str text);

/* Applies the record that `text` starts with, if it tells of a mapping or a task. */
PK_NODISCARD struct pk_error *pk_script_apply_record(struct pk_str text,
                                                     struct pk_mappings *mappings, bool *is_whole);

#endif
