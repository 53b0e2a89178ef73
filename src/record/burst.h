/* A burst: the branches that a thread takes next, found by running ahead of it. */
#ifndef PK_RECORD_BURST_H
#define PK_RECORD_BURST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum pk_taken_kind {
    PK_TAKEN_CONDITIONAL = 1,
    PK_TAKEN_JUMP,
    PK_TAKEN_INDIRECT_JUMP,
    PK_TAKEN_CALL,
    PK_TAKEN_INDIRECT_CALL,
    PK_TAKEN_RETURN,
};

struct pk_taken {
    uint64_t from;
    uint64_t to;
    uint64_t stack_pointer; /* After the branch. */
    uint32_t kind;          /* enum pk_taken_kind */
    uint32_t length;        /* Of the instruction at `from`. */
};

enum pk_burst_end {
    PK_BURST_COMPLETE,
    PK_BURST_SYSTEM_CALL,
    PK_BURST_FAULT,
    PK_BURST_UNKNOWN_INSTRUCTION,
    PK_BURST_SPIN_WAIT,
    PK_BURST_CODE_CHANGE,
    PK_BURST_TOO_LARGE,
    PK_BURST_TOO_SLOW,
    PK_BURST_END_COUNT,
};

/* A call that has not returned. */
struct pk_open_call {
    uint64_t slot; /* Where on the stack the return address lies. */
    uint64_t return_address;
};

/* A system call that a thread is about to make. */
struct pk_call_site {
    long number;
    uint64_t return_address;
    uint64_t stack_pointer;
};

enum { PK_BRANCHES_PER_SAMPLE = 32, PK_MOST_FRAMES = 512, PK_WHOLE_REPEAT = 256 };

struct pk_burst {
    struct pk_taken *branches; /* Oldest first. */
    size_t capacity;
    /*
     * If not zero, the burst is also complete once a run has done about this many instructions'
     * worth of work and filled a sample. `capacity` must then be a whole number of samples.
     */
    uint32_t work;
    size_t count;
    uint64_t work_done; /* By the last run. */
    enum pk_burst_end end;
    bool can_continue;        /* It has ended between two samples, for lack of work alone. */
    struct pk_call_site call; /* If it has ended at one. */
    /* The branches from `tail` on count `tail_repeats` / PK_WHOLE_REPEAT more times. */
    size_t tail;
    uint64_t tail_repeats;
    /* The frame-pointer chain at the start, innermost first. Empty unless it was asked for. */
    struct pk_open_call frames[PK_MOST_FRAMES];
    size_t frame_count;
};

#endif
