/*
 * Adds parts of a frozen profile to another profile. Merging, trimming and changing the layout are
 * all made of this.
 */
#ifndef PK_SAMPLE_COPY_H
#define PK_SAMPLE_COPY_H

#include "base/reporter.h"
#include "sample/profile.h"

struct pk_sample_copier {
    struct pk_sample *to;
    const struct pk_sample *from;
    uint64_t weight;
    uint32_t *names; /* The number in `to` of each name, or PK_NONE. Set some first to rename. */
    uint32_t *paths; /* Likewise for the contexts that have been copied. */
    /* The nodes of `from` that were left out, each with the node whose checksum it differs from. */
    PK_VECTOR(struct pk_pair) conflicts;
};

/* The weight starts at one. */
PK_NODISCARD struct pk_error *pk_sample_copier_init(struct pk_sample_copier *copier,
                                                    struct pk_sample *to,
                                                    const struct pk_sample *from);
void pk_sample_copier_deinit(struct pk_sample_copier *copier);

PK_NODISCARD struct pk_error *pk_sample_copy_name(struct pk_sample_copier *copier, uint32_t name,
                                                  uint32_t *copy);

/* Finds or adds the context that is made of the last `frames` frames of `source`. */
PK_NODISCARD struct pk_error *pk_sample_copy_path(struct pk_sample_copier *copier, uint32_t source,
                                                  uint64_t frames, uint32_t *target);

/* Adds the lines, calls and vtables of one node. */
PK_NODISCARD struct pk_error *pk_sample_copy_rows(struct pk_sample_copier *copier, uint32_t source,
                                                  uint32_t target);

/*
 * Adds a node with all that is inlined into it. The first to reach a target gives it its attributes
 * and checksum. One with another checksum describes other code, and goes to `conflicts` instead.
 */
PK_NODISCARD struct pk_error *pk_sample_copy_tree(struct pk_sample_copier *copier, uint32_t source,
                                                  uint32_t target);

/* Adds a function under its own context. */
PK_NODISCARD struct pk_error *pk_sample_copy_function(struct pk_sample_copier *copier,
                                                      uint32_t source);

/*
 * Warns that the conflict numbered `index` was left out. The two paths, of the files that the
 * source and the target came from, may be null.
 */
PK_NODISCARD struct pk_error *pk_sample_warn_of_conflict(const struct pk_sample_copier *copier,
                                                         size_t index, const char *source_path,
                                                         const char *target_path,
                                                         const struct pk_reporter *reporter);

/* Of a frozen profile's functions. */
double pk_sample_total(const struct pk_sample *profile);

/* The share of the source's samples that conflicts left out. */
double pk_sample_conflict_share(const struct pk_sample_copier *copier);

/* For copies within one profile. The target's `left_out_share` tells of them from now on. */
PK_NODISCARD struct pk_error *pk_sample_warn_of_conflicts(const struct pk_sample_copier *copier,
                                                          const struct pk_reporter *reporter);

/* Freezes `rebuilt` and moves it into `profile`, which keeps its traits and symbol list. */
PK_NODISCARD struct pk_error *pk_sample_replace(struct pk_sample *profile,
                                                struct pk_sample *rebuilt);

#endif
