/*
 * The many-to-many relation between the functions of two builds, as a list of *specifications*.
 * Each says that a subtree of the old inline forest, times a scale, has become a subtree of the new
 * one. A new function may draw on several, and one old function may feed several.
 *
 * Within a specification, a *link* joins two instances and a *tie* joins two of their sites.
 */
#ifndef PK_MATCH_ALIGN_PLAN_H
#define PK_MATCH_ALIGN_PLAN_H

#include "match/align/counterparts.h"

enum pk_spec_kind {
    PK_SPEC_KEPT,     /* It stood alone and still does. It keeps what no caller has inlined. */
    PK_SPEC_OUTLINED, /* It was inlined, and is now a call. */
    PK_SPEC_INLINED,  /* It was called, and is now inlined. It takes that call's share. */
    PK_SPEC_MOVED,    /* It has no place but in a function that used not to call it. */
    PK_SPEC_CLONED,   /* The call now goes to a variant of it, which takes that call's share. */
    PK_SPEC_PASTED,   /* The call is gone, and its caller has new code that looks like it. */
    PK_SPEC_BORROWED, /* No old call leads here, so it lends only its branch probabilities. */
};

struct pk_spec {
    double scale;
    uint32_t old, new;
    uint32_t body; /* The new one. */
    uint32_t first_tie, tie_count;
    enum pk_spec_kind kind;
    float trust; /* That the call which leads here is the old one. */
};

/* A call that brings an inlined or cloned specification a share of its caller's scale. */
struct pk_feed {
    double share;
    uint32_t spec, caller;
};

struct pk_link {
    uint32_t old, new;
    uint32_t spec;
    float trust; /* That the two are the same call. */
    bool is_changed;
};

struct pk_tie {
    uint32_t old, new; /* `old` is PK_NONE if that instance has no such site. */
    uint32_t link;
    float trust;
};

/* A zeroed plan is empty. */
struct pk_plan {
    const struct pk_match_program *old, *new;
    const struct pk_counterparts *counterparts;
    PK_VECTOR(struct pk_spec) specs;
    PK_VECTOR(struct pk_feed) feeds;

    PK_VECTOR(struct pk_link) links;
    PK_VECTOR(struct pk_tie) ties;
    bool *is_cold; /* By new instance: all that it corresponds to never ran. */

    struct pk_groups body_specs, site_ties;
};

PK_NODISCARD struct pk_error *pk_plan_init(struct pk_plan *plan, struct pk_aligner *aligner,
                                           const struct pk_counterparts *counterparts);

/* Its last step: works out the scales from the feeds. */
PK_NODISCARD struct pk_error *pk_plan_solve_scales(struct pk_plan *plan);

void pk_plan_deinit(struct pk_plan *plan);

#endif
