/* What llvm-cov's three commands do. Their text, lcov and JSON equal those of LLVM 22. */
#ifndef PK_COVERAGE_LLVM_JOB_H
#define PK_COVERAGE_LLVM_JOB_H

#include "base/optional.h"
#include "base/reporter.h"
#include "base/writer.h"

struct pk_llvm_words {
    const char *const *items;
    size_t count;
};

enum pk_llvm_format { PK_LLVM_TEXT, PK_LLVM_HTML, PK_LLVM_LCOV }; /* Exported text is JSON. */

/* The columns of a summary, beside functions and lines. */
struct pk_llvm_columns {
    bool regions, instantiations, branches, mcdc;
};

/* Percentages. A function is shown if it passes any that is given. */
struct pk_llvm_thresholds {
    struct pk_optional_real regions_below, regions_above, lines_below, lines_above;
};

struct pk_llvm_job {
    struct pk_llvm_words objects; /* Where two have one function, the first counts. */
    const char *profile;          /* Indexed. Null for one in which nothing ran. */
    const char *compilation_dir;  /* May be null. */
    /* Where to look for the other binaries that the profile names, by build ID. */
    struct pk_llvm_words debug_folders;
    bool needs_every_binary;
    bool names_every_mismatch;

    struct pk_llvm_words sources;           /* Files and folders. None means all. */
    struct pk_llvm_words ignored_files;     /* Regular expressions. */
    struct pk_llvm_words path_equivalences; /* Each is "RECORDED,LOCAL". */

    /* These choose functions, and only `show` heeds them. */
    struct pk_llvm_words name_parts, name_patterns, name_lists;
    struct pk_llvm_thresholds thresholds;

    struct pk_llvm_words demangler; /* A command that filters names, and its arguments. */
    enum pk_llvm_format format;
    struct pk_llvm_columns columns;
    bool has_color;
    bool is_summary_only; /* Only `export` heeds it. */
    uint64_t threads;
    const struct pk_reporter *reporter;
};

struct pk_llvm_export_options {
    bool skips_expansions, skips_functions, skips_branches;
    bool unifies_instantiations; /* In lcov's branches. */
};

enum pk_llvm_branch_form { PK_LLVM_NO_BRANCHES, PK_LLVM_BRANCH_COUNTS, PK_LLVM_BRANCH_PERCENTS };

struct pk_llvm_show_options {
    struct pk_optional_flag line_counts; /* Unless it is given, `regions` replaces them. */
    bool regions, line_counts_and_regions;
    bool expansions, instantiations, mcdc;
    enum pk_llvm_branch_form branches;
    bool binary_counters; /* Every count is 0 or 1. */
    const char *folder;   /* Null or empty to write to the stream. */
    bool has_index_per_folder;
    bool has_created_time;
    const char *title;      /* May be null. */
    const char *watermarks; /* "HIGH,LOW", or null. */
    uint64_t tab_size;
    const char *generator; /* Signs an index. */
};

/* A table of the files, or with `by_function` one of each file's functions. */
PK_NODISCARD struct pk_error *pk_llvm_report(const struct pk_llvm_job *job, bool by_function,
                                             struct pk_writer *out);

PK_NODISCARD struct pk_error *pk_llvm_export(const struct pk_llvm_job *job,
                                             const struct pk_llvm_export_options *options,
                                             struct pk_writer *out);

/* The source with its counts. */
PK_NODISCARD struct pk_error *pk_llvm_show(const struct pk_llvm_job *job,
                                           const struct pk_llvm_show_options *options,
                                           struct pk_writer *out);

#endif
