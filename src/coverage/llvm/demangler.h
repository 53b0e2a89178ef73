/* Runs the user's demangler: a program that turns each line of its input into a line of output. */
#ifndef PK_COVERAGE_LLVM_DEMANGLER_H
#define PK_COVERAGE_LLVM_DEMANGLER_H

#include "base/arena.h"
#include "coverage/llvm/job.h"

/*
 * Replaces the names, with text in `arena`. It is an error if the program cannot be started. If it
 * fails, that is a warning and the names stay. No shell is involved.
 */
PK_NODISCARD struct pk_error *pk_llvm_run_demangler(struct pk_llvm_words command,
                                                    struct pk_str *const *names, size_t count,
                                                    struct pk_arena *arena,
                                                    const struct pk_reporter *reporter);

#endif
