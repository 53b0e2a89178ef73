/*
 * A fair sample of a stream of traces. Think of every trace ever recorded as having a random key,
 * and keep those with the lowest. An input that holds m traces sampled from n gives them the m
 * lowest of n random keys, which is how they would have fared in one flat merge. So the sample is
 * fair for any tree of merges, and it does not depend on the order of additions.
 */
#ifndef PK_INSTR_MERGE_RESERVOIR_H
#define PK_INSTR_MERGE_RESERVOIR_H

#include "base/reporter.h"
#include "instr/profile.h"

enum { PK_DEFAULT_RESERVOIR_SIZE = 100, PK_DEFAULT_TRACE_LENGTH = 10000 };

struct pk_reservoir_options {
    uint64_t size;
    uint64_t longest_trace;
    uint64_t seed;
};

struct pk_keyed_trace {
    double key;
    uint64_t origin;
    struct pk_trace trace;
};

/* Zero it and set `options`. */
struct pk_reservoir {
    struct pk_reservoir_options options;
    PK_VECTOR(struct pk_keyed_trace) traces;
    uint64_t stream_size;
    size_t sources;
    /* Where the first trace that some input had already discarded would have stood. */
    double lowest_missing_key;
    bool has_missing_key;
};

/* Takes the traces out of `profile`, the merge's input number `input`, multiplying their weights.
 */
PK_NODISCARD struct pk_error *pk_reservoir_add(struct pk_reservoir *reservoir,
                                               struct pk_instr_profile *profile, size_t input,
                                               uint64_t weight);

/* Moves the sample to `profile`, in input order. */
PK_NODISCARD struct pk_error *pk_reservoir_finish(struct pk_reservoir *reservoir,
                                                  const struct pk_reporter *reporter,
                                                  struct pk_instr_profile *profile);

void pk_reservoir_deinit(struct pk_reservoir *reservoir);

#endif
