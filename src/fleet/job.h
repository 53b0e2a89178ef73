/* From the recordings of many hosts and builds to one profile of a new build (docs/fleet.md). */
#ifndef PK_FLEET_JOB_H
#define PK_FLEET_JOB_H

#include "base/optional.h"
#include "profile/kind.h"

struct pk_fleet_summary;

/* Zero is the default for all but the inputs, the binary and the output. */
struct pk_fleet_job {
    const struct pk_input *inputs; /* Recordings, and the partial sums of other jobs. */
    size_t input_count;
    const char *const *stores; /* Folders of past builds and their debug files. */
    size_t store_count;
    const char *binary;
    const char *output;
    const char *cache; /* A folder. */
    enum pk_encoding encoding;
    bool is_partial;    /* The output is the sum so far, and no profile. Nothing is judged. */
    uint64_t half_life; /* In seconds. With zero, nothing fades. */
    struct pk_loss_policy loss_policy;
    double least_matched_percent;
    struct pk_optional_real most_host_percent;
    uint64_t threads;
    const struct pk_reporter *reporter;
    /* Called before the job is judged, so also if it then fails. */
    struct pk_error *(*on_summary)(const void *context, const struct pk_fleet_summary *summary);
    const void *context;
};

PK_NODISCARD struct pk_error *pk_fleet(const struct pk_fleet_job *job);

#endif
