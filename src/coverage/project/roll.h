/* Names for a message, which stays short however many there are: "a, b, c and 12 more". */
#ifndef PK_COVERAGE_PROJECT_ROLL_H
#define PK_COVERAGE_PROJECT_ROLL_H

#include "base/reporter.h"
#include "base/writer.h"

enum { PK_ROLL_LENGTH = 8 };

/* A zeroed roll is empty. */
struct pk_roll {
    struct pk_writer text;
    size_t count;
};

void pk_roll_add(struct pk_roll *roll, struct pk_str name);

/* Adds a function's name, demangled. */
void pk_roll_add_function(struct pk_roll *roll, struct pk_str name);

/* "FILE: CAUSE: NAMES". Nothing can be added afterwards. */
PK_NODISCARD PK_RETURNS_NONNULL struct pk_error *
pk_roll_error(struct pk_roll *roll, struct pk_place place, const char *cause, const char *remedy);

/* Does nothing if the roll is empty. */
void pk_roll_warn(struct pk_roll *roll, const struct pk_reporter *reporter, const char *cause,
                  const char *remedy);

void pk_roll_deinit(struct pk_roll *roll);

#endif
