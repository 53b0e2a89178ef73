/* Summaries as tables of text. */
#ifndef PK_COVERAGE_LLVM_TABLE_H
#define PK_COVERAGE_LLVM_TABLE_H

#include "coverage/llvm/listing.h"

/* The names' column widens to fit, and keeps that width in a run's later tables. Start at zero. */
struct pk_llvm_table {
    const struct pk_llvm_job *job;
    size_t name_width;
};

void pk_llvm_write_file_table(struct pk_llvm_table *table, const struct pk_llvm_listing *listing,
                              struct pk_writer *out);

/* The file's functions have been named. */
void pk_llvm_write_function_table(struct pk_llvm_table *table,
                                  const struct pk_llvm_coverage *coverage,
                                  const struct pk_llvm_file *file, struct pk_writer *out);

#endif
