/* What the merges of the two formats share. */
#ifndef PK_BOLT_MERGE_PARTS_H
#define PK_BOLT_MERGE_PARTS_H

#include "bolt/formats/formats.h"
#include "profile/driver.h"

#define PK_BOLT_BUILDS_REMEDY "merge only profiles of one binary; keep each build's apart"

PK_NODISCARD struct pk_error *pk_fdata_merge(const struct pk_merge_job *job,
                                             struct pk_losses *losses, struct pk_fdata *merged);
PK_NODISCARD struct pk_error *pk_yaml_merge(const struct pk_merge_job *job,
                                            struct pk_losses *losses,
                                            struct pk_yaml_profile *merged);

/* How the job's threads are shared out. */
struct pk_bolt_schedule {
    unsigned threads;
    unsigned inputs_at_once, threads_each; /* Their product is at most `threads`. */
};

/* The threads of one input each take `part_size` bytes at a time. */
struct pk_bolt_schedule pk_bolt_schedule(const struct pk_merge_job *job, size_t part_size);

/* Fails unless the input may be in the `expected` format. */
PK_NODISCARD struct pk_error *pk_bolt_check_format(const struct pk_intake *intake,
                                                   const struct pk_bolt_format *expected);

/*
 * Renames as the job says. A rule for a symbol also covers BOLT's names for it, such as `name/1`.
 * The result may lie in `scratch`.
 */
PK_NODISCARD struct pk_error *pk_bolt_rename(const struct pk_merge_job *job, struct pk_str name,
                                             struct pk_writer *scratch, struct pk_str *renamed);

static inline bool pk_bolt_keeps(const struct pk_merge_job *job, struct pk_str name) {
    return !pk_filter_is_set(job->filter) || pk_filter_keeps(job->filter, name);
}

void pk_bolt_warn_of_other_event(const struct pk_merge_job *job, struct pk_place place);

/* Warns that counts were capped. */
void pk_bolt_warn_of_overflow(const struct pk_merge_job *job, struct pk_str function);

#endif
