/* What to record, and how to write it. */
#ifndef PK_RECORD_OPTIONS_H
#define PK_RECORD_OPTIONS_H

#include <stdbool.h>

#include "base/reporter.h"

enum pk_record_format { PK_RECORD_PERF_DATA, PK_RECORD_PERF_SCRIPT };

struct pk_record_options {
    const char *const *command; /* Ends with null. If it is null, `processes` are recorded. */
    const uint32_t *processes;
    size_t process_count;
    uint64_t duration;  /* In nanoseconds; zero for as long as the target runs. */
    uint64_t frequency; /* Bursts for each second that a thread runs in user mode. */
    size_t burst_size;  /* In taken branches; zero for bursts that last equally long. */
    bool call_stacks;
    enum pk_record_format format;
    int compression; /* A level of zstd, or zero. Only for perf.data. */
    const char *output;
    const struct pk_reporter *reporter;
};

#endif
