/* The two formats of `export`. The functions that they list have been named. */
#ifndef PK_COVERAGE_LLVM_EXPORT_H
#define PK_COVERAGE_LLVM_EXPORT_H

#include "coverage/llvm/coverage.h"

PK_NODISCARD struct pk_error *pk_llvm_write_lcov(const struct pk_llvm_coverage *coverage,
                                                 const struct pk_llvm_export_options *options,
                                                 struct pk_writer *out);

PK_NODISCARD struct pk_error *pk_llvm_write_json(const struct pk_llvm_coverage *coverage,
                                                 const struct pk_llvm_export_options *options,
                                                 struct pk_writer *out);

#endif
