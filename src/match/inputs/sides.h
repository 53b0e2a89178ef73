/* Opens the files of a job, checks that they belong together, and reads them into two programs. */
#ifndef PK_MATCH_INPUTS_SIDES_H
#define PK_MATCH_INPUTS_SIDES_H

#include "match/inputs/readers.h"
#include "match/job.h"
#include "profile/format.h"

struct pk_side {
    struct pk_object object;
    struct pk_image image;
    struct pk_instrumentation instrumentation; /* If it is IR, and not a binary. */
    struct pk_match_program program;
};

/* Zeroed, it is empty. */
struct pk_sides {
    struct pk_side old, new;
    struct pk_file file;
    const struct pk_format *format;
    struct pk_yaml_profile yaml;
    struct pk_instr_profile instr;
    struct pk_sample sample;
    uint32_t *sample_instances; /* By node. Null unless the profile is a sample profile. */
};

/* Both programs are indexed and finished. The old one is summed, and the new one has no counts. */
PK_NODISCARD struct pk_error *pk_sides_read(struct pk_sides *sides, const struct pk_match_job *job);

/* The part of that for an instrumented profile, whose file is open. */
PK_NODISCARD struct pk_error *pk_sides_read_ir(struct pk_sides *sides,
                                               const struct pk_match_job *job);

/* The share of the profile's counts that the compiler would ignore in the new build. */
double pk_sides_dropped_share(const struct pk_sides *sides);

void pk_sides_deinit(struct pk_sides *sides);

#endif
