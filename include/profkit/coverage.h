/*
 * Source-based coverage, as `profkit cov` measures it: from binaries and their profiles to counts
 * for each line and function. Errors, warnings and sized structures work as in <profkit/profkit.h>.
 *
 * A result does not change once made, so any number of threads may use it at once. Binaries and
 * large profiles are mapped while pk_coverage_measure() runs, and must not be truncated meanwhile.
 */
#ifndef PROFKIT_COVERAGE_H
#define PROFKIT_COVERAGE_H

#include <profkit/profkit.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Measuring */

struct pk_coverage;

enum pk_coverage_flag {
    PK_COVERAGE_SKIP_INVALID = 1,  /* Warn of an input that is damaged or does not fit. */
    PK_COVERAGE_IGNORE_MARKERS = 2 /* Count the lines that LCOV_EXCL comments mark too. */
};

/* Each is as the option of `profkit cov`. A list ends with a null pointer. */
struct pk_coverage_options {
    size_t size;
    uint32_t flags;   /* Of enum pk_coverage_flag. */
    uint32_t threads; /* By default, one for each processor. The result does not depend on it. */
    const char *root;
    const char *diff; /* The path of a unified diff. Only the lines that it adds count. */
    const char *const *includes;
    const char *const *excludes;
    const char *const *remaps; /* Each is "FROM=TO". */
    pk_warning_fn *warn;
    void *warn_context;
};

/* `paths` are binaries, raw or indexed profiles, or folders of them. It ends with a null pointer.
 */
struct pk_error *pk_coverage_measure(const char *const *paths,
                                     const struct pk_coverage_options *options,
                                     struct pk_coverage **coverage);

void pk_coverage_free(struct pk_coverage *coverage);

/* Inspecting. Pointers hold for as long as the result does. */

struct pk_coverage_score {
    uint64_t covered, total;
};

struct pk_coverage_totals {
    size_t size; /* Set it before the call, here and below. */
    struct pk_coverage_score lines, functions, regions, branches, conditions;
};

#define PK_COVERAGE_ALL_FILES SIZE_MAX

struct pk_error *pk_coverage_get_totals(const struct pk_coverage *coverage, size_t file,
                                        struct pk_coverage_totals *totals);

enum pk_coverage_source {
    PK_COVERAGE_SOURCE_CURRENT = 0,
    PK_COVERAGE_SOURCE_NEWER = 1,   /* Than its binaries, so it may have changed. */
    PK_COVERAGE_SOURCE_CHANGED = 2, /* Its text is not the one that was compiled. */
    PK_COVERAGE_SOURCE_MISSING = 3
};

struct pk_coverage_line {
    uint64_t number; /* From 1. */
    uint64_t count;
};

struct pk_coverage_file {
    size_t size;
    const char *path; /* Absolute. */
    const char *name; /* From the root, if it lies below that. */
    enum pk_coverage_source source;
    const struct pk_coverage_line *lines; /* Those that count, in order. */
    size_t line_count;
    size_t function_count;
};

size_t pk_coverage_file_count(const struct pk_coverage *coverage);

/* Files are numbered from zero, by name. */
struct pk_error *pk_coverage_get_file(const struct pk_coverage *coverage, size_t number,
                                      struct pk_coverage_file *file);

/* A template is one function, with the name of one instantiation and the calls of all. */
struct pk_coverage_function {
    size_t size;
    const char *name; /* Not demangled. */
    uint64_t first_line, last_line;
    uint64_t count;
};

/* A file's functions are numbered from zero, in the order of its text. */
struct pk_error *pk_coverage_get_function(const struct pk_coverage *coverage, size_t file,
                                          size_t number, struct pk_coverage_function *function);

/* Writing */

enum pk_coverage_format {
    PK_COVERAGE_TEXT = 1,
    PK_COVERAGE_LCOV = 2,
    PK_COVERAGE_JSON = 3,
    PK_COVERAGE_COBERTURA = 4,
    PK_COVERAGE_HTML = 5 /* One page if the path ends in .html, or else a site in that folder. */
};

/* Whatever is at `path` is replaced only by a complete file. */
struct pk_error *pk_coverage_save(const struct pk_coverage *coverage, const char *path,
                                  enum pk_coverage_format format);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
