/* Lists the pseudo probes of a binary, as a tree of inlined calls. */
#ifndef PK_CODE_PROBE_LISTING_H
#define PK_CODE_PROBE_LISTING_H

#include <stdbool.h>

#include "base/error.h"

enum pk_probe_listing_format { PK_PROBES_AS_TEXT, PK_PROBES_AS_JSON };

struct pk_probe_listing {
    const char *output;
    const char *function; /* Lists only those whose names hold this. May be null. */
    enum pk_probe_listing_format format;
    bool verifies; /* Fails unless encoding the probes again gives the bytes of the sections. */
};

PK_NODISCARD struct pk_error *pk_list_probes(const char *binary,
                                             const struct pk_probe_listing *listing);

#endif
