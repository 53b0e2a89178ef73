#ifndef PK_INSTR_MERGE_FINISH_H
#define PK_INSTR_MERGE_FINISH_H

#include "instr/merge/sum.h"
#include "profile/merge_job.h"

/*
 * Turns a sum into a profile, whose traces must already be in place: renames and filters, settles
 * conflicts in favour of the earliest input that ran the function, and sorts. Records come by name
 * and then in the order that they were first seen; values by falling count. The sum is used up.
 * What conflicts leave out is added to `losses`, which may be null.
 */
PK_NODISCARD struct pk_error *pk_instr_sum_finish(struct pk_instr_sum *sum,
                                                  const struct pk_merge_job *job, bool sparse,
                                                  struct pk_losses *losses,
                                                  struct pk_instr_profile *profile);

#endif
