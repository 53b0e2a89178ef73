/* Reads a unified diff, as git, diff -u, Mercurial and Subversion write it, for the added lines. */
#ifndef PK_COVERAGE_PROJECT_DIFF_H
#define PK_COVERAGE_PROJECT_DIFF_H

#include "base/interner.h"

struct pk_added_line {
    uint32_t number;    /* In the new file. */
    uint64_t text_hash; /* See pk_diff_hash_line(). */
};

struct pk_diff_file {
    const char *name;                      /* Of the new file, with any prefix such as b/. */
    bool may_have_prefix;                  /* The old name differs. */
    PK_VECTOR(struct pk_added_line) lines; /* In order. */
};

/* A zeroed diff is empty. */
struct pk_diff {
    const char *path;
    PK_VECTOR(struct pk_diff_file) files; /* Deleted ones are left out. */
    struct pk_interner names;
};

/* Text around the changes, such as a commit message, is skipped. `path` must outlive the diff. */
PK_NODISCARD struct pk_error *pk_diff_read(struct pk_diff *diff, const char *path,
                                           struct pk_bytes bytes);

/* "-" is standard input. */
PK_NODISCARD struct pk_error *pk_diff_open(struct pk_diff *diff, const char *path);

/* Of the visible ASCII characters, which mail, editors and git's filters leave alone. */
uint64_t pk_diff_hash_line(struct pk_str text);

void pk_diff_deinit(struct pk_diff *diff);

#endif
