/* One recording, counted for each build of the program that ran in it. */
#ifndef PK_FLEET_COUNTED_H
#define PK_FLEET_COUNTED_H

#include "events/counts.h"
#include "fleet/store.h"

struct pk_counted_build {
    uint32_t file; /* In the census. */
    uint64_t samples;
    struct pk_event_counts counts;
};

/* Zeroed, it is empty. */
struct pk_counted_recording {
    struct pk_census census;
    bool has_census_samples;
    bool has_stacks;
    uint64_t start_time; /* Zero if it does not say. */
    struct pk_str host, warning;
    PK_VECTOR(struct pk_counted_build) builds;
    struct pk_arena text;
};

/* A file in the census that is a build of the program. */
struct pk_wanted_file {
    uint32_t file;
    struct pk_build_key key;
    const struct pk_stored_build *build; /* Null if it cannot be had. */
};

struct pk_wanted_files {
    struct pk_wanted_file *items; /* Each key once. */
    size_t count, capacity;
    bool needs_census_samples;
};

/* Replaces `wanted`. docs/fleet.md has the rule. */
PK_NODISCARD struct pk_error *pk_choose_files(struct pk_store *store,
                                              const struct pk_counted_recording *counted,
                                              struct pk_wanted_files *wanted);

/* Null if that file was not counted. */
const struct pk_counted_build *pk_counted_build_of(const struct pk_counted_recording *counted,
                                                   uint32_t file);

/* Whether it has all that is wanted of it. */
bool pk_counted_suffices(const struct pk_counted_recording *counted,
                         const struct pk_wanted_files *wanted);

/* Reads the open recording into an empty `counted`, and leaves in `wanted` what it chose. */
PK_NODISCARD struct pk_error *pk_count_recording(struct pk_recording *recording,
                                                 struct pk_store *store, uint64_t threads,
                                                 struct pk_counted_recording *counted,
                                                 struct pk_wanted_files *wanted);

/* The message, to be kept apart from a name that may differ when it is printed. */
struct pk_str pk_cause_without_path(const struct pk_error *error, const char *path);

void pk_counted_deinit(struct pk_counted_recording *counted);

#endif
