/* What a recording came to. */
#ifndef PK_RECORD_RESULT_H
#define PK_RECORD_RESULT_H

#include "record/burst.h"

/* Why a thread was stopped, other than to begin a burst. */
enum pk_other_stop {
    PK_STOP_CARRIED,  /* A burst went on after a system call. */
    PK_STOP_IN_CALL,  /* Or in a page fault. */
    PK_STOP_UNUSABLE, /* The thread was ending, or runs code that cannot be recorded. */
    PK_OTHER_STOP_COUNT,
};

struct pk_record_result {
    uint64_t samples;
    uint64_t branches;
    uint64_t bursts[PK_BURST_END_COUNT]; /* By how they ended. */
    uint64_t stops[PK_OTHER_STOP_COUNT];
    uint64_t longest_stop; /* In nanoseconds, from when we saw it. */
    char *busiest_file;    /* To be freed. Null without samples in any file. */
    int command_status;    /* As wait() gives it. */
};

#endif
