/* Regular expressions as LLVM reads them: POSIX extended, without GNU's additions. */
#ifndef PK_COVERAGE_LLVM_PATTERNS_H
#define PK_COVERAGE_LLVM_PATTERNS_H

#include <regex.h>

#include "base/reporter.h"
#include "base/span.h"
#include "base/vector.h"

/* A zeroed set matches nothing. */
struct pk_llvm_patterns {
    PK_VECTOR(regex_t *) compiled;
};

/* As in LLVM, an invalid expression matches nothing. `origin` starts the warning about it. */
PK_NODISCARD struct pk_error *pk_llvm_add_pattern(struct pk_llvm_patterns *patterns,
                                                  const char *text, const char *origin,
                                                  const struct pk_reporter *reporter);

/* Whether any matches a part of `text`. */
bool pk_llvm_patterns_match(const struct pk_llvm_patterns *patterns, struct pk_str text);

void pk_llvm_patterns_deinit(struct pk_llvm_patterns *patterns);

#endif
