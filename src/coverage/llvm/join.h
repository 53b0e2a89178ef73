/* Chooses the records that count, gives them their counts and sums each one up. */
#ifndef PK_COVERAGE_LLVM_JOIN_H
#define PK_COVERAGE_LLVM_JOIN_H

#include "coverage/llvm/coverage.h"

/* What is wrong with the counts of a function. */
enum pk_llvm_fault {
    PK_LLVM_MISMATCHED,   /* It is left out. */
    PK_LLVM_LACKS_COUNTS, /* So is this. */
    PK_LLVM_NEGATIVE,
    PK_LLVM_LOST_DECISION,
    PK_LLVM_FAULTS,
};

struct pk_llvm_faults {
    PK_VECTOR(struct pk_llvm_function) functions[PK_LLVM_FAULTS];
};

/*
 * Replaces the functions, and each wanted file's lists of them. Only records that touch a wanted
 * file are decoded, unless `wants_all`. Each of those has been checked afterwards.
 */
PK_NODISCARD struct pk_error *pk_llvm_join(struct pk_llvm_coverage *coverage, bool wants_all,
                                           struct pk_llvm_faults *faults);

void pk_llvm_faults_deinit(struct pk_llvm_faults *faults);

#endif
