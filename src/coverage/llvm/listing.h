/* The rows of a table of files, whether it is written as text or as HTML. */
#ifndef PK_COVERAGE_LLVM_LISTING_H
#define PK_COVERAGE_LLVM_LISTING_H

#include "coverage/llvm/coverage.h"

struct pk_llvm_row {
    struct pk_str path; /* A folder's ends in a slash. */
    struct pk_llvm_tally tally;
};

/* A zeroed one is empty. */
struct pk_llvm_listing {
    PK_VECTOR(struct pk_llvm_row) rows;
    size_t shared_size; /* The start of every path, which is not shown. */
    struct pk_str total_name;
    struct pk_llvm_tally total;
    bool hides_empty_files;
};

/* A row for each chosen file. `is_shown` is as for pk_llvm_tally_file(). */
PK_NODISCARD struct pk_error *pk_llvm_list_files(struct pk_llvm_listing *listing,
                                                 const struct pk_llvm_coverage *coverage,
                                                 const bool *is_shown);

/* The length of the folders that all the paths start with, with the last slash. */
size_t pk_llvm_shared_folder(const struct pk_llvm_row *rows, size_t count);

static inline bool pk_llvm_row_is_empty(const struct pk_llvm_row *row) {
    return !row->tally.total[PK_LLVM_FUNCTIONS];
}

static inline bool pk_llvm_has_column(struct pk_llvm_columns columns,
                                      enum pk_llvm_measure measure) {
    return (measure != PK_LLVM_REGIONS || columns.regions) &&
           (measure != PK_LLVM_INSTANTIATIONS || columns.instantiations) &&
           (measure != PK_LLVM_BRANCHES || columns.branches) &&
           (measure != PK_LLVM_CONDITIONS || columns.mcdc);
}

/* Writes a path or a name as llvm-cov shows it: without dots, and with slashes for backslashes. */
void pk_llvm_write_shown_path(struct pk_writer *out, struct pk_str path);

void pk_llvm_listing_deinit(struct pk_llvm_listing *listing);

#endif
