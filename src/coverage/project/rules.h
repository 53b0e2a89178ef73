/* The rules for source paths: how they are remapped, and which are included. */
#ifndef PK_COVERAGE_PROJECT_RULES_H
#define PK_COVERAGE_PROJECT_RULES_H

#include "coverage/project/job.h"

/* Whether `path` lies below `folder`. If so, `rest`, which may be null, is the way from there. */
bool pk_path_below(struct pk_str folder, struct pk_str path, struct pk_str *rest);

PK_NODISCARD struct pk_error *pk_check_remaps(struct pk_texts remaps);

/*
 * Applies the FROM=TO with the longest FROM that `path` starts with, and sets its `is_used`. Every
 * relative path starts with `.`.
 */
PK_NODISCARD struct pk_error *pk_remap_path(struct pk_texts remaps, bool *is_used,
                                            struct pk_arena *arena, struct pk_str *path);

/* Whether the file belongs to a toolchain, a package manager or a build system's own checks. */
bool pk_is_foreign_path(const char *path);

/* A zeroed filter keeps all but the foreign files. */
struct pk_path_filter {
    PK_VECTOR(struct pk_path_pattern) patterns;
    bool has_includes;
    struct pk_arena arena;
};

PK_NODISCARD struct pk_error *pk_path_filter_init(struct pk_path_filter *filter,
                                                  struct pk_texts includes,
                                                  struct pk_texts excludes);

/* `name` is the path from the root. Only an absolute pattern keeps a foreign file. */
bool pk_path_filter_keeps(struct pk_path_filter *filter, const char *path, const char *name,
                          bool is_foreign);

void pk_path_filter_warn_of_unused(const struct pk_path_filter *filter,
                                   const struct pk_reporter *reporter);

void pk_path_filter_deinit(struct pk_path_filter *filter);

#endif
