/* Adds heap profiles together. */
#ifndef PK_INSTR_MEMPROF_SUM_H
#define PK_INSTR_MEMPROF_SUM_H

#include "instr/memprof/profile.h"

/*
 * The contexts of several runs stay apart, as in LLVM. Clang then calls a context cold only if it
 * was so in every run, which a sum of their figures could not tell. `added` may be moved into
 * `sum`.
 */
PK_NODISCARD struct pk_error *pk_memprof_add(struct pk_memprof *sum, struct pk_memprof *added);

/* Multiplies the totals, which leaves the averages as they are. */
PK_NODISCARD struct pk_error *pk_memprof_scale(struct pk_memprof *heap, const char *path,
                                               uint64_t weight);

#endif
