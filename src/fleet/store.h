/* The builds that a fleet may be running, by build ID. */
#ifndef PK_FLEET_STORE_H
#define PK_FLEET_STORE_H

#include <pthread.h>

#include "base/interner.h"
#include "fleet/job.h"
#include "gen/count/recordings.h"

/* In hexadecimal, and as far as perf keeps it. */
struct pk_build_key {
    char text[41];
};

struct pk_build_key pk_build_key_of(struct pk_bytes build_id);

struct pk_stored_build {
    char *path;         /* Null if there is only a debug file, or nothing. */
    char *debug_path;   /* Null unless the program lacks its own debug information. */
    char *symbols_path; /* A file with its symbols. Null unless the program lacks them. */
    char *rival_path;   /* A file with the same build ID and other code, or null. */
    bool has_debug_information, has_symbols;
    bool is_local; /* The program is in a store, or is the new build. */
    bool was_sought;
    uint8_t build_id[20];
    struct pk_event_reader reader; /* Its target is set up with `path`. */
};

/* Once it is open, any thread may ask it. */
struct pk_store {
    struct pk_interner keys;
    PK_VECTOR(struct pk_stored_build *) builds; /* By key. */
    struct pk_build_key new_key;
    struct pk_stored_build *new_build;
    bool is_of_library; /* The new build is a shared library. */
    const struct pk_reporter *reporter;
    pthread_mutex_t lock;
    struct pk_error *failure; /* The first, of the servers. */
};

/* Close the zeroed `store` even on failure. */
PK_NODISCARD struct pk_error *pk_store_open(struct pk_store *store, const struct pk_fleet_job *job);

bool pk_store_has_locally(struct pk_store *store, const char *key);

/* Asks the servers for what the store lacks, once. `*build` is null if nobody has the program. */
PK_NODISCARD struct pk_error *pk_store_find(struct pk_store *store, const char *key,
                                            const struct pk_stored_build **build);

/* The same for one thread alone. It also fetches the debug file, if the program needs one. */
PK_NODISCARD struct pk_error *pk_store_find_whole(struct pk_store *store, const char *key,
                                                  const struct pk_stored_build **build);

/* Also warns if a server failed. */
void pk_store_close(struct pk_store *store);

#endif
