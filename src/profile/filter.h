/* Chooses functions by name, with the POSIX extended expressions of --function and --no-function.
 */
#ifndef PK_PROFILE_FILTER_H
#define PK_PROFILE_FILTER_H

#include <regex.h>

#include "base/error.h"
#include "base/span.h"

struct pk_pattern {
    const char *text; /* Null if not given. */
    bool is_compiled; /* Plain text needs no compiling. */
    regex_t compiled;
};

/* A zeroed filter keeps everything. */
struct pk_filter {
    struct pk_pattern keep;
    struct pk_pattern drop;
};

/* Either pattern may be null or empty. They must outlive the filter. */
PK_NODISCARD struct pk_error *pk_filter_init(struct pk_filter *filter, const char *keep,
                                             const char *drop);

static inline bool pk_filter_is_set(const struct pk_filter *filter) {
    return filter && (filter->keep.text || filter->drop.text);
}

bool pk_filter_keeps(const struct pk_filter *filter, struct pk_str name);

void pk_filter_deinit(struct pk_filter *filter);

#endif
