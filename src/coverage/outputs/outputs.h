/* The forms that a project's coverage is written in. docs/coverage.md describes them. */
#ifndef PK_COVERAGE_OUTPUTS_OUTPUTS_H
#define PK_COVERAGE_OUTPUTS_OUTPUTS_H

#include "base/json.h"
#include "coverage/project/result.h"

/* A zeroed style is for a file. */
struct pk_table_style {
    size_t width; /* If not zero, the uncovered lines are cut to fit it. */
    bool has_colour;
};

void pk_project_write_table(const struct pk_project *project, struct pk_table_style style,
                            struct pk_writer *out);

/* One line: "85.7% of 14 lines, 100.0% of 2 functions". */
void pk_project_write_totals(const struct pk_project *project, struct pk_writer *out);

/* These three need the names of functions. */
PK_NODISCARD struct pk_error *pk_project_write_lcov(const struct pk_project *project,
                                                    struct pk_writer *out);
PK_NODISCARD struct pk_error *pk_project_write_cobertura(const struct pk_project *project,
                                                         struct pk_writer *out);
PK_NODISCARD struct pk_error *pk_project_write_json(const struct pk_project *project,
                                                    struct pk_writer *out);

/* The members of the JSON, in pieces: all but the files, a file's totals, and its lists. */
void pk_project_put_heading(const struct pk_project *project, struct pk_json *json);
void pk_project_put_file_heading(const struct pk_project_file *file, struct pk_json *json);
PK_NODISCARD struct pk_error *pk_project_put_file_lists(const struct pk_project_file *file,
                                                        struct pk_json *json);

#endif
