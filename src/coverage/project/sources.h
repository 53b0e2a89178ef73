/* Where the files that the mappings name are on this machine, and which of them the job wants. */
#ifndef PK_COVERAGE_PROJECT_SOURCES_H
#define PK_COVERAGE_PROJECT_SOURCES_H

#include "coverage/project/inputs.h"

struct pk_project_source {
    const char *path; /* Absolute, and without symbolic links if the file is there. */
    const char *name; /* From the root, if it lies below that. */
    bool is_missing;
    bool is_folder;  /* A unit lists the one that it was compiled in. */
    bool is_foreign; /* It belongs to a toolchain, a package manager or a build system. */
    bool is_wanted;
    int64_t time;
    int64_t newest_binary_time;
    const struct pk_diff_file *change;
};

static inline bool pk_is_own_file(const struct pk_project_source *source) {
    return !source->is_folder && !source->is_foreign;
}

/* Zeroed ones are empty. */
struct pk_project_sources {
    const char *root;
    PK_VECTOR(struct pk_project_source) files;
    struct pk_interner paths;      /* Numbered as `files` are. */
    PK_VECTOR(uint32_t *) numbers; /* For each binary, for each of its mapping's files. */
    struct pk_arena arena;
};

PK_NODISCARD struct pk_error *pk_project_find_sources(const struct pk_project_job *job,
                                                      const struct pk_project_inputs *inputs,
                                                      struct pk_project_sources *sources);

/* The form that `files` have their paths in, for `path` seen from `folder`. */
PK_NODISCARD struct pk_error *pk_project_locate(struct pk_arena *arena, const char *folder,
                                                struct pk_str path, const char **located);

void pk_project_sources_deinit(struct pk_project_sources *sources);

#endif
