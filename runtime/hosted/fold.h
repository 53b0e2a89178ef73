/*
 * Folding: adding up the module's segments that nobody holds any longer, whether their processes
 * finished or were killed, so that one is left. That is what bounds the size of a shared file.
 */
#ifndef PK_RUNTIME_FOLD_H
#define PK_RUNTIME_FOLD_H

#include "runtime/hosted/shared_file.h"

struct pk_rt_fold {
    struct pk_rt_file *file;
    bool is_pool; /* Then every segment must be the module's. */
    /* The segment whose lease is ending, if any, and blocks to use in place of its own. */
    bool has_own;
    size_t own_start;
    struct pk_rt_span own_values;
    /* Set by pk_rt_fold_survey(). */
    struct pk_rt_segment *own;
    struct pk_rt_segment **members;
    size_t member_count;
};

/* Scans the file, and finds and checks what is to be folded. EBADMSG means that it is damaged. */
int pk_rt_fold_survey(struct pk_rt_fold *fold);

/* Folds the members that are neither leased nor vacant by now, and trims the file. */
int pk_rt_fold_run(struct pk_rt_fold *fold);

/* The module's fingerprint, which is also the number in a pool's name. */
uint64_t pk_rt_module_fingerprint(void);

#endif
