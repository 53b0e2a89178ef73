/* The output folder's tables of files: one for all of them, or one for each folder of the source.
 */
#ifndef PK_COVERAGE_LLVM_SHOW_INDEX_H
#define PK_COVERAGE_LLVM_SHOW_INDEX_H

#include "coverage/llvm/show/style.h"

/* With HTML's style sheet and script. `is_shown` is as for pk_llvm_tally_file(). */
PK_NODISCARD struct pk_error *pk_llvm_write_indexes(const struct pk_llvm_coverage *coverage,
                                                    const struct pk_llvm_look *look,
                                                    const bool *is_shown);

#endif
