/* How much of a function, a file or a folder is covered, counted as llvm-cov counts it. */
#ifndef PK_COVERAGE_LLVM_TALLY_H
#define PK_COVERAGE_LLVM_TALLY_H

#include "coverage/model/segments.h"

/* The first four are measured in each function. */
enum pk_llvm_measure {
    PK_LLVM_REGIONS,
    PK_LLVM_LINES,
    PK_LLVM_BRANCHES,
    PK_LLVM_CONDITIONS,
    PK_LLVM_FUNCTIONS,
    PK_LLVM_INSTANTIATIONS,
    PK_LLVM_MEASURES,
};

enum { PK_LLVM_FUNCTION_MEASURES = PK_LLVM_FUNCTIONS };

struct pk_llvm_function_tally {
    uint32_t covered[PK_LLVM_FUNCTION_MEASURES], total[PK_LLVM_FUNCTION_MEASURES];
};

struct pk_llvm_tally {
    uint64_t covered[PK_LLVM_MEASURES], total[PK_LLVM_MEASURES];
};

/* Zero where there is nothing to cover. */
static inline double pk_llvm_percent(uint64_t covered, uint64_t total) {
    return total ? (double)covered / (double)total * 100 : 0;
}

static inline double pk_llvm_percent_of(const struct pk_llvm_tally *tally,
                                        enum pk_llvm_measure measure) {
    return pk_llvm_percent(tally->covered[measure], tally->total[measure]);
}

/* `segments` is scratch space. */
PK_NODISCARD struct pk_error *pk_llvm_tally_function(const struct pk_cov_function *function,
                                                     struct pk_cov_segments *segments,
                                                     struct pk_llvm_function_tally *tally);

/* Of the conditions that are not constant. */
void pk_llvm_tally_decision(const struct pk_cov_function *function,
                            const struct pk_cov_decision *decision, uint32_t *covered,
                            uint32_t *total);

void pk_llvm_add_function_tally(struct pk_llvm_tally *sum,
                                const struct pk_llvm_function_tally *tally);

void pk_llvm_add_tally(struct pk_llvm_tally *sum, const struct pk_llvm_tally *tally);

#endif
