/* Each of these fills a zeroed profile. */
#ifndef PK_MATCH_OUTPUTS_WRITERS_H
#define PK_MATCH_OUTPUTS_WRITERS_H

#include "bolt/formats/fdata/model.h"
#include "code/cfg/image.h"
#include "match/align/counterparts.h"
#include "sample/profile.h"

/* The counts of a program that was read from `image`. */
PK_NODISCARD struct pk_error *pk_program_to_fdata(const struct pk_match_program *program,
                                                  const struct pk_image *image,
                                                  struct pk_fdata *profile);

/* The counts of its probes, nested as they are inlined. The profile is frozen. */
PK_NODISCARD struct pk_error *pk_program_to_sample(const struct pk_match_program *program,
                                                   struct pk_sample *profile);

/*
 * `stale` with the new program's names, checksums and probe IDs, but its own contexts: the compiler
 * will inline by those. `instances` has the old program's instance for each of its nodes.
 */
PK_NODISCARD struct pk_error *pk_renumber_sample(const struct pk_sample *stale,
                                                 const uint32_t *instances,
                                                 struct pk_aligner *aligner,
                                                 const struct pk_counterparts *counterparts,
                                                 struct pk_sample *profile);

/* The nearest count that a profile can hold. */
static inline uint64_t pk_whole_count(double count) {
    if (count >= 0x1p63)
        return INT64_MAX;
    return count > 0 ? (uint64_t)(count + 0.5) : 0;
}

#endif
