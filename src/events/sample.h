/*
 * Samples as the readers deliver them: the same from perf.data and from text, with every address
 * turned into a link-time address of the one binary that is being profiled.
 */
#ifndef PK_EVENTS_SAMPLE_H
#define PK_EVENTS_SAMPLE_H

#include "base/number.h"
#include "base/reporter.h"
#include "base/span.h"
#include "base/vector.h"

/* Stands for every address that is not in the binary's executable segments. */
#define PK_OUTSIDE UINT64_C(1)

struct pk_code_segment {
    uint64_t file_offset;
    uint64_t size;
    uint64_t address;
};

/* The binary that is being profiled. */
struct pk_event_target {
    const char *path;
    char *real_path;          /* With links followed, as the kernel reports it. May be null. */
    struct pk_bytes build_id; /* If empty, only the name is compared. */
    PK_VECTOR(struct pk_code_segment) segments;
    bool is_fixed; /* It can be loaded only at its link-time addresses. */
    bool is_kernel;
    uint64_t kernel_text, kernel_stext; /* The symbols _text and _stext, or zero. */
};

/* An executable mapping of any file. */
struct pk_mmap_event {
    uint64_t start, size, file_offset;
    struct pk_str path;
    struct pk_bytes build_id; /* Empty if not known. */
};

struct pk_taken_branch {
    uint64_t from;
    uint64_t to;
    bool was_mispredicted;
};

struct pk_event_sample {
    uint64_t weight;                  /* Above one in aggregated text. */
    uint64_t ip;                      /* PK_OUTSIDE also where it was not recorded. */
    struct pk_taken_branch *branches; /* Newest first. */
    size_t branch_count;
    uint64_t *stack; /* The sampled address, then return addresses outwards. */
    size_t stack_depth;
};

/* Samples come in no set order. No two calls that run at once share a `worker`. */
typedef struct pk_error *pk_event_sample_fn(void *context, unsigned worker,
                                            const struct pk_event_sample *sample);

struct pk_event_request {
    const struct pk_event_target *target;
    const uint32_t *pids; /* If there are any, only these processes' samples are read. */
    size_t pid_count;
    bool may_be_idle;       /* A recording without samples in the binary gets only a warning. */
    bool mistrusts_skylake; /* Sums leave out the two newest of 32 branches: see counts.c. */
    uint64_t threads;       /* Zero for one on each processor. */
    const struct pk_reporter *reporter;
    /* Told of each executable mapping of any file, in order. May be null. */
    void (*on_mapping)(void *context, struct pk_str path, uint64_t address);
    void *mapping_context;
};

static inline bool pk_wants_process(const struct pk_event_request *request, uint32_t pid) {
    for (size_t i = 0; i < request->pid_count; i++)
        if (request->pids[i] == pid)
            return true;
    return !request->pid_count;
}

/* Kernels have the upper half of the addresses. Where perf may not show one, it gives zero. */
static inline bool pk_is_kernel_address(uint64_t address) { return (int64_t)address <= 0; }

/* What became of the samples. Those in `other_process` and `outside` were not delivered. */
struct pk_event_totals {
    uint64_t samples;
    uint64_t other_process; /* Left out by the request. */
    uint64_t outside;       /* None of their addresses is in the binary. */
    uint64_t lost;          /* By the kernel, so not among `samples`. */
};

static inline void pk_event_totals_add(struct pk_event_totals *sum, struct pk_event_totals part) {
    sum->samples = pk_saturating_add(sum->samples, part.samples);
    sum->other_process = pk_saturating_add(sum->other_process, part.other_process);
    sum->outside = pk_saturating_add(sum->outside, part.outside);
    sum->lost = pk_saturating_add(sum->lost, part.lost);
}

#endif
