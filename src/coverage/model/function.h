/*
 * One instantiation of a function, with counts: a record of a mapping joined with its counters.
 *
 * A function is a tree of parts. The root is its body, and each macro expansion or included file in
 * it is a part of its own, with positions in the file that holds that text. LLVM calls a part's
 * number a file ID.
 *
 *     PK_CLEANUP(pk_cov_function_deinit) struct pk_cov_function function = {0};
 *     for (each record)
 *         PK_TRY(pk_cov_decode(&function, mapping, record, &counts));
 */
#ifndef PK_COVERAGE_MODEL_FUNCTION_H
#define PK_COVERAGE_MODEL_FUNCTION_H

#include "base/index.h"
#include "coverage/mapping/record.h"

/* The largest line number that is read. A report can have a row for every line. */
enum { PK_COV_LAST_LINE = 1 << 26 };

/* A position holds a line and a column of bytes, both from 1, and compares as a number. */
static inline uint64_t pk_cov_position(uint32_t line, uint32_t column) {
    return (uint64_t)line << 32 | column;
}

static inline uint32_t pk_cov_line(uint64_t position) { return (uint32_t)(position >> 32); }

/* UINT32_MAX is the end of the line. */
static inline uint32_t pk_cov_column(uint64_t position) { return (uint32_t)position; }

/* The format's own numbers. */
enum pk_cov_kind {
    PK_COV_CODE,
    PK_COV_EXPANSION,
    PK_COV_SKIPPED, /* By the preprocessor, or blank lines and comments. */
    PK_COV_GAP,     /* Between statements. It counts for a line only if nothing starts there. */
    PK_COV_BRANCH,
    PK_COV_DECISION,
    PK_COV_CONDITION, /* A branch that is part of a decision. */
};

/* Code, an expansion, skipped text or a gap. `end` is just past it. */
struct pk_cov_region {
    uint64_t start, end;
    uint64_t count;
    uint32_t part;
    uint32_t expanded_part : 29; /* Zero unless it is an expansion. */
    uint32_t kind : 3;
};

/* Both arrays are indexed by the outcome: false, then true. */
struct pk_cov_branch {
    uint64_t start, end;
    uint64_t counts[2];
    uint32_t part;
    uint8_t kind;
    bool is_folded[2]; /* The compiler knew that this outcome cannot happen. */
};

struct pk_cov_part {
    uint32_t first_region, region_count;
    uint32_t first_branch, branch_count;
    uint32_t expansion; /* The region that expands to it, or PK_NONE. */
    /* The expansion in the body that it lies under, at any depth, or PK_NONE. */
    uint32_t outermost_expansion;
};

struct pk_cov_condition {
    uint32_t branch;
    bool is_folded; /* A constant, which is not measured. */
    /*
     * Two test vectors, counted from 1, that differ in this condition alone and in their outcomes.
     * Zeros if no two that ran do.
     */
    uint32_t pair[2];
};

enum pk_cov_truth { PK_COV_FALSE, PK_COV_TRUE, PK_COV_NOT_EVALUATED };

/* A Boolean expression under MC/DC, and the test vectors that ran: those that gave false first. */
struct pk_cov_decision {
    uint64_t start, end;
    uint32_t part;
    uint32_t first_condition, condition_count;
    uint32_t vector_count, false_vector_count;
    size_t first_truth; /* Each vector has a truth for each condition. */
};

/* What a run recorded for one function. A zeroed one is of a function that never ran. */
struct pk_cov_counts {
    const uint64_t *counters;
    size_t counter_count;
    struct pk_bytes bitmap;
    bool has_bitmap_of_18; /* The bits had another meaning in LLVM 18. */
};

/* A zeroed function is empty. Decoding reuses its memory, so keep one for each thread. */
struct pk_cov_function {
    struct pk_cov_file_list files; /* For each part. */
    PK_VECTOR(struct pk_cov_part) parts;
    PK_VECTOR(struct pk_cov_region) regions; /* By part. There is at least one in the body. */
    PK_VECTOR(struct pk_cov_branch) branches;
    PK_VECTOR(struct pk_cov_decision) decisions;
    PK_VECTOR(struct pk_cov_condition) conditions;
    PK_VECTOR(uint8_t) truths; /* Each is an enum pk_cov_truth. */
    uint32_t body;             /* The first part that nothing expands to. */
    uint64_t count;            /* Of calls. */
    bool uses_counters;        /* False for the placeholder of an unused function. */
    bool lacks_counts;         /* The profile has too few counters or bits, and zeros stand in. */
    bool has_negative_count;   /* Threads raced on the counters. Such a count is given as zero. */
    bool has_lost_decision;    /* The compiler left out some of its conditions, so it is omitted. */
    struct pk_cov_scratch *scratch;
};

/* Fails only if the record is damaged, whatever the counts are. */
PK_NODISCARD struct pk_error *pk_cov_decode(struct pk_cov_function *function,
                                            const struct pk_cov_mapping *mapping,
                                            const struct pk_cov_record *record,
                                            const struct pk_cov_counts *counts);

void pk_cov_function_deinit(struct pk_cov_function *function);

/* Instantiations of one template or inline function share this position, and the body's file. */
static inline uint64_t pk_cov_function_start(const struct pk_cov_function *function) {
    return function->regions.items[function->parts.items[function->body].first_region].start;
}

/* `vector` counts from zero. */
static inline const uint8_t *pk_cov_test_vector(const struct pk_cov_function *function,
                                                const struct pk_cov_decision *decision,
                                                size_t vector) {
    return function->truths.items + decision->first_truth + vector * decision->condition_count;
}

#endif
