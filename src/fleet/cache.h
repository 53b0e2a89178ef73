/* Keeps each recording's counts, so that a later job need not read it. Entries can be deleted. */
#ifndef PK_FLEET_CACHE_H
#define PK_FLEET_CACHE_H

#include <sys/stat.h>

#include "fleet/counted.h"
#include "fleet/sealed.h"

/* A recording as it was before it was read. */
struct pk_cache_key {
    const char *folder;
    const char *real_path;
    struct stat status;
    struct timespec time; /* When the status was taken. */
};

PK_NODISCARD struct pk_error *pk_cache_create(const char *folder);

/* False, with `counted` left empty, if the entry is absent, stale or damaged. */
bool pk_cache_load(const struct pk_cache_key *key, struct pk_counted_recording *counted);

/* Does nothing if a later change of the recording might not show in its key. */
PK_NODISCARD struct pk_error *pk_cache_save(const struct pk_cache_key *key,
                                            const struct pk_counted_recording *counted);

/* What follows the key in an entry. */
PK_NODISCARD struct pk_error *pk_cache_read_counts(struct pk_cursor *in,
                                                   struct pk_counted_recording *counted);

#endif
