/* What a fleet job made of its recordings: by build, by host, and what it lost. */
#ifndef PK_FLEET_SUMMARY_H
#define PK_FLEET_SUMMARY_H

#include "base/writer.h"
#include "fleet/job.h"
#include "fleet/sum.h"

enum pk_build_fate {
    PK_BUILD_USED,
    PK_BUILD_FADED, /* So old that nothing is left of it. That is no loss. */
    PK_BUILD_LOST,
    PK_BUILD_FOREIGN, /* Another program of the store, so no part of the job. */
    PK_BUILD_THIN,    /* Its few samples cannot be matched, and so do not tell what it is. */
};

/* Shares are of the samples after fading, from 0 to 1. */
struct pk_fleet_build {
    struct pk_str key, program;
    const char *file; /* Null if it cannot be had. */
    size_t recordings;
    uint64_t samples;
    uint64_t newest, oldest;
    double faded_samples, share;
    double matched;
    enum pk_build_fate fate;
    struct pk_error *problem; /* Why it is lost. May be null if there is no file. */
};

/* A host or a recording. */
struct pk_fleet_source {
    struct pk_str name;
    size_t recordings;
    double share;
};

struct pk_fleet_loss {
    const struct pk_ledger_entry *entry;
    const struct pk_fleet_build *build; /* Null if the whole recording is at fault. */
    double share;                       /* Of the recording. */
};

/* Set the first two fields. Its texts are those of the sum, which must be settled. */
struct pk_fleet_summary {
    const struct pk_fleet_sum *sum;
    size_t from_cache;
    PK_VECTOR(struct pk_fleet_build) builds; /* Most recently recorded first. */
    PK_VECTOR(struct pk_fleet_source) hosts; /* Largest first. */
    PK_VECTOR(struct pk_fleet_loss) lost;
    struct pk_fleet_source largest_recording; /* Before fading. */
    struct pk_losses losses;
    double matched;
    struct pk_interner keys; /* Numbers the builds. */
};

PK_NODISCARD struct pk_error *pk_summary_list_builds(struct pk_fleet_summary *summary);

/* Fills in the rest, once each build's fate is known. */
PK_NODISCARD struct pk_error *pk_summary_complete(struct pk_fleet_summary *summary,
                                                  const struct pk_fleet_job *job);

/* Null for an entry of a whole recording. */
struct pk_fleet_build *pk_summary_build_of(const struct pk_fleet_summary *summary,
                                           const struct pk_ledger_entry *entry);

void pk_fleet_summary_deinit(struct pk_fleet_summary *summary);

#endif
