/* A profile of any kind as a list of functions, for code that only looks at its counts. */
#ifndef PK_PROFILE_VIEW_H
#define PK_PROFILE_VIEW_H

#include "base/writer.h"

/* Everything in it is lent for the call, but `counters`, which lie in the profile. */
struct pk_function_view {
    struct pk_str name; /* With its context, if it has one. */
    uint64_t hash;
    uint64_t total;
    uint64_t entries;
    const uint64_t *counters; /* Of an instrumented function. */
    size_t counter_count;
    bool is_repeat; /* It counts work that another function of the profile counts too. */
};

enum pk_site_role { PK_SITE_OF_LINE, PK_SITE_OF_TARGET, PK_SITE_OF_VTABLE };

/* What a profile's counts mean, in words for people. */
struct pk_legend {
    const char *description; /* "Probe-based sample profile" */
    const char *unit;        /* "samples" */
    const char *lines;       /* What a line is: "probes" */
    bool has_entries;
    bool has_threshold;      /* Compilers derive a hot threshold from it. */
    bool targets_are_values; /* They are a value site's values, and not the targets of calls. */
    void (*print_site)(uint64_t site, enum pk_site_role role, struct pk_writer *out);
};

/* In place of a function, for calls from code that the profile does not cover. */
#define PK_UNKNOWN_CALLER SIZE_MAX

/*
 * Functions are numbered from zero as they are visited, and come before their lines and targets:
 *
 *                      a line is             a target is
 *     instrumented     a counter             a value of any kind
 *     BOLT             a branch's source     a call
 *
 * `line` and `target` are null where only the functions are wanted. Sample profiles give no more
 * than that, since their own model is the richer view.
 */
struct pk_visitor {
    struct pk_error *(*function)(void *context, const struct pk_function_view *function);
    struct pk_error *(*line)(void *context, size_t function, uint64_t site, uint64_t count);
    struct pk_error *(*target)(void *context, size_t function, uint64_t site, struct pk_str name,
                               uint64_t count);
    void *context;
};

#endif
