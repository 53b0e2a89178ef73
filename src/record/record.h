/*
 * Branch samples without branch-record hardware. A thread that has used enough processor time is
 * stopped for a moment, and its next instructions are run on a private copy of its state. The
 * branches taken there are the ones that the thread is about to take.
 */
#ifndef PK_RECORD_RECORD_H
#define PK_RECORD_RECORD_H

#include "base/reporter.h"
#include "record/burst.h"
#include "record/signals.h"

enum pk_record_format { PK_RECORD_PERF_DATA, PK_RECORD_PERF_SCRIPT };

struct pk_record_options {
    const char *const *command; /* Ends with null. If it is null, `processes` are recorded. */
    const uint32_t *processes;
    size_t process_count;
    uint64_t duration;  /* In nanoseconds; zero for as long as the target runs. */
    uint64_t frequency; /* Bursts for each second of a thread's processor time. */
    size_t burst_size;  /* In taken branches; zero for bursts that last equally long. */
    bool call_stacks;
    enum pk_record_format format;
    const char *output;
    const struct pk_reporter *reporter;
};

struct pk_record_result {
    uint64_t samples;
    uint64_t branches;
    uint64_t bursts[PK_BURST_END_COUNT]; /* By how they ended. */
    char *busiest_file;                  /* To be freed. Null without samples in any file. */
    int command_status;                  /* As wait() gives it. */
};

/*
 * Records until the target ends, the duration passes or a signal asks for it, and writes the file.
 * A command is then waited for. This takes over the process's children and fault signals, so call
 * it in the back process of signals.h.
 */
PK_NODISCARD struct pk_error *pk_record(const struct pk_record_options *options,
                                        struct pk_signals *signals,
                                        struct pk_record_result *result);

#endif
