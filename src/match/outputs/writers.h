/* Each of these fills a zeroed profile. */
#ifndef PK_MATCH_OUTPUTS_WRITERS_H
#define PK_MATCH_OUTPUTS_WRITERS_H

#include "bolt/formats/fdata/model.h"
#include "code/cfg/image.h"
#include "instr/profile.h"
#include "match/infer/infer.h"
#include "match/model/instrumentation.h"
#include "sample/profile.h"

/* The counts of a program that was read from `image`. */
PK_NODISCARD struct pk_error *pk_program_to_fdata(const struct pk_match_program *program,
                                                  const struct pk_image *image,
                                                  struct pk_fdata *profile);

/* The counts of its probes, nested as they are inlined. The profile is frozen. */
PK_NODISCARD struct pk_error *pk_program_to_sample(const struct pk_match_program *program,
                                                   struct pk_sample *profile);

/*
 * `stale` with the new program's names, checksums and probe IDs or lines, but its own contexts: the
 * compiler will inline by those. `instances` has the old program's instance for each of its nodes.
 * `moved` gets the share of its counts that now lie elsewhere, or nowhere.
 */
PK_NODISCARD struct pk_error *pk_renumber_sample(const struct pk_sample *stale,
                                                 const uint32_t *instances,
                                                 struct pk_aligner *aligner,
                                                 const struct pk_counterparts *counterparts,
                                                 struct pk_sample *profile, double *moved);

/* A plan between two programs that were read from IR, once it is carried out and summed. */
struct pk_instr_match {
    const struct pk_instr_profile *stale;
    const struct pk_instrumentation *old, *new;
    const struct pk_plan *plan;
    const struct pk_inference *inference;
};

/* The records are distinct and in order of name, as after a merge. */
PK_NODISCARD struct pk_error *pk_program_to_instr(const struct pk_instr_match *match,
                                                  struct pk_instr_profile *profile);

/* The nearest count that a profile can hold. */
static inline uint64_t pk_whole_count(double count) {
    if (count >= 0x1p63)
        return INT64_MAX;
    return count > 0 ? (uint64_t)(count + 0.5) : 0;
}

#endif
