/* Writes a project's coverage to a path, in the form that is asked for. */
#ifndef PK_COVERAGE_SAVE_H
#define PK_COVERAGE_SAVE_H

#include "coverage/outputs/outputs.h"

enum pk_project_format {
    PK_PROJECT_BY_NAME, /* Of the output. One that tells nothing gets the table. */
    PK_PROJECT_TEXT,
    PK_PROJECT_LCOV,
    PK_PROJECT_JSON,
    PK_PROJECT_COBERTURA,
    PK_PROJECT_HTML, /* One page for a name that ends in .html, or else a site in that folder. */
};

struct pk_project_destination {
    const char *path; /* "-" is standard output. */
    enum pk_project_format format;
    struct pk_table_style style;
    uint64_t threads;
};

/* Never PK_PROJECT_BY_NAME. */
enum pk_project_format pk_project_format_of(const struct pk_project_destination *destination);

/* Refuses to replace a binary, a profile or one of the source files. */
PK_NODISCARD struct pk_error *pk_project_save(const struct pk_project *project,
                                              const struct pk_project_destination *destination);

#endif
