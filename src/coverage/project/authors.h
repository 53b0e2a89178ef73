/* Decides which binary wrote a part of a raw profile, and what it means if none did. */
#ifndef PK_COVERAGE_PROJECT_AUTHORS_H
#define PK_COVERAGE_PROJECT_AUTHORS_H

#include "correlate/correlate.h"
#include "coverage/project/inputs.h"

struct pk_authors {
    const struct pk_project_inputs *inputs;
    struct pk_map by_build_id;
    PK_VECTOR(const char *) correlated; /* The binaries whose profiles hold only counters. */
    struct pk_binary_search search;
    struct pk_correlator correlator;
};

/* `authors` must be zeroed, and must not move afterwards. */
PK_NODISCARD struct pk_error *pk_authors_init(struct pk_authors *authors,
                                              const struct pk_project_inputs *inputs);

/* By build ID, or without one by the names and hashes of the functions. PK_NONE if none did. */
PK_NODISCARD struct pk_error *pk_find_author(const struct pk_authors *authors,
                                             const struct pk_raw_module *module,
                                             const struct pk_raw_part *part, uint32_t *binary);

void pk_authors_deinit(struct pk_authors *authors);

/*
 * Whether `%m` gives two different programs one profile. It names a file by the sizes of the
 * sections and by the functions' names, and the runs in such a file cannot be told apart.
 */
bool pk_are_twins(const struct pk_project_binary *a, const struct pk_project_binary *b);

/* A module that none of the binaries wrote. Its counts are never used. */
struct pk_stray {
    const struct pk_input *input;
    const struct pk_raw_module *module;
};

/* Fails if one is another version of a binary, naming the functions. Warns of the others. */
PK_NODISCARD struct pk_error *pk_judge_strays(const struct pk_project_job *job,
                                              const struct pk_project_inputs *inputs,
                                              const struct pk_stray *strays, size_t count);

/* "PROFILE: it does not fit BINARY ...", for the functions with these MD5s. */
PK_NODISCARD PK_RETURNS_NONNULL struct pk_error *
pk_error_misfit(const char *profile, const struct pk_cov_mapping *mapping, const uint64_t *md5s,
                size_t count);

#endif
