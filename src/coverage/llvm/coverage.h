/*
 * Binaries joined with one profile, as llvm-cov joins them. Each function keeps its summary and the
 * way back to its record. Regions are decoded again where they are printed, which costs less than
 * to hold them all.
 */
#ifndef PK_COVERAGE_LLVM_COVERAGE_H
#define PK_COVERAGE_LLVM_COVERAGE_H

#include "coverage/llvm/sources.h"
#include "coverage/llvm/tally.h"
#include "coverage/model/counts.h"

struct pk_llvm_binary {
    struct pk_cov_mapping mapping;
    uint32_t *files; /* The number of each of the mapping's files. */
};

/* One instantiation. */
struct pk_llvm_function {
    const struct pk_cov_record *record;
    const struct pk_instr_record *counts; /* Null if it never ran. */
    uint32_t binary;
    uint32_t file; /* Of its body. PK_NONE if it has been left out. */
    uint64_t start;
    uint64_t count;
    uint32_t last_line;
    struct pk_llvm_function_tally tally;
    struct pk_str name; /* Empty until names.h has found it. */
};

/* A span of the numbers of functions. */
struct pk_llvm_span {
    uint32_t *items;
    size_t count;
};

struct pk_llvm_file {
    struct pk_str path;       /* As recorded. */
    struct pk_str local_path; /* Where its text is. */
    bool is_wanted;
    /* These are filled only if it is wanted. Both are in the order of the binaries. */
    struct pk_llvm_span functions; /* Those whose body it holds. */
    struct pk_llvm_span users;     /* Those, and the ones that expand its macros. */
};

struct pk_llvm_coverage {
    const struct pk_llvm_job *job;
    struct pk_llvm_sources sources;
    struct pk_instr_profile profile;
    struct pk_cov_count_table counts;
    PK_VECTOR(struct pk_llvm_binary) binaries;
    struct pk_interner paths;
    struct pk_llvm_file *files; /* By their numbers in `paths`. */
    PK_VECTOR(struct pk_llvm_function) functions;
    PK_VECTOR(uint32_t) chosen; /* The files to report, in order. */
    struct pk_arena arena;
    PK_VECTOR(struct pk_arena) name_arenas;
};

/* For writing. Each thread holds a file's regions and some text, so a small job gets few. */
unsigned pk_llvm_writer_count(const struct pk_llvm_coverage *coverage, size_t tasks);

/* Decodes one function, with its counts. */
PK_NODISCARD static inline struct pk_error *pk_llvm_decode(const struct pk_llvm_coverage *coverage,
                                                           const struct pk_llvm_function *function,
                                                           struct pk_cov_function *decoded) {
    const struct pk_cov_counts counts = pk_cov_counts_of(&coverage->counts, function->counts);
    return pk_cov_decode(decoded, &coverage->binaries.items[function->binary].mapping,
                         function->record, &counts);
}

/*
 * For a loop that decodes the functions `numbers[at]` up to `end`, or without `numbers` the
 * functions `at` up to `end`. Their records and counters are scattered, so this asks for each link
 * to them a few turns ahead.
 */
PK_PREFETCHER static inline void pk_llvm_prefetch(const struct pk_llvm_coverage *coverage,
                                                  const uint32_t *numbers, size_t at, size_t end) {
    enum { TO_DATA = 3, TO_RECORDS = 6, TO_FUNCTION = 10 };
    if (at + TO_FUNCTION >= end)
        return;
    const struct pk_llvm_function *const all = coverage->functions.items;
    const struct pk_llvm_function *const near =
        &all[numbers ? numbers[at + TO_DATA] : at + TO_DATA];
    const struct pk_llvm_function *const far =
        &all[numbers ? numbers[at + TO_RECORDS] : at + TO_RECORDS];
    if (numbers)
        __builtin_prefetch(&all[numbers[at + TO_FUNCTION]]);
    __builtin_prefetch(&far->record->data);
    if (far->counts)
        __builtin_prefetch(&far->counts->first_counter);
    __builtin_prefetch(near->record->data);
    if (near->counts)
        __builtin_prefetch(pk_instr_counters(&coverage->profile, near->counts));
}

/* For a loop that prints the names of those functions. */
PK_PREFETCHER static inline void pk_llvm_prefetch_name(const struct pk_llvm_coverage *coverage,
                                                       const uint32_t *numbers, size_t at,
                                                       size_t end) {
    enum { TO_NAME = 4, TO_FUNCTION = 8, LINE_SIZE = 64, MOST_BYTES = 4 * LINE_SIZE };
    if (at + TO_FUNCTION >= end)
        return;
    const struct pk_llvm_function *const all = coverage->functions.items;
    if (numbers)
        __builtin_prefetch(&all[numbers[at + TO_FUNCTION]].name);
    const struct pk_str name = all[numbers ? numbers[at + TO_NAME] : at + TO_NAME].name;
    for (size_t i = 0; i < name.size && i < MOST_BYTES; i += LINE_SIZE)
        __builtin_prefetch(name.data + i);
}

/* The number of the file that holds a part of a decoded function. */
static inline uint32_t pk_llvm_file_of_part(const struct pk_llvm_coverage *coverage,
                                            const struct pk_llvm_function *function,
                                            const struct pk_cov_function *decoded, uint32_t part) {
    return coverage->binaries.items[function->binary].files[decoded->files.items[part]];
}

static inline const struct pk_llvm_file *
pk_llvm_chosen_file(const struct pk_llvm_coverage *coverage, size_t index) {
    return &coverage->files[coverage->chosen.items[index]];
}

/*
 * Of a file's functions, or of those that `is_shown` marks unless that is null. Instantiations that
 * start at one position count as one function, with the largest of each of their figures.
 */
PK_NODISCARD struct pk_error *pk_llvm_tally_file(const struct pk_llvm_coverage *coverage,
                                                 const struct pk_llvm_file *file,
                                                 const bool *is_shown, struct pk_llvm_tally *tally);

void pk_llvm_coverage_deinit(struct pk_llvm_coverage *coverage);

#endif
