/* How the library tells its client about things that do not stop the work. */
#ifndef PK_BASE_REPORTER_H
#define PK_BASE_REPORTER_H

#include <stddef.h>

#include "base/error.h"

/* Either callback may be null. Neither is ever called from two threads at once. */
struct pk_reporter {
    /* Called in input order. The warning is only lent. */
    void (*warn)(void *context, const struct pk_error *warning);
    void (*progress)(void *context, size_t done, size_t total);
    void *context;
};

/* Reports `warning` and frees it. `reporter` may be null. */
static inline void pk_warn(const struct pk_reporter *reporter, struct pk_error *warning) {
    if (reporter && reporter->warn)
        reporter->warn(reporter->context, warning);
    pk_error_free(warning);
}

static inline void pk_progress(const struct pk_reporter *reporter, size_t done, size_t total) {
    if (reporter && reporter->progress)
        reporter->progress(reporter->context, done, total);
}

#endif
