#include "coverage/project/changes.h"

#include <unistd.h>

#include "coverage/project/rules.h"

/* Null if the file is under the root neither without a prefix, as for patch -p1, nor with it. */
static struct pk_error *locate(struct pk_project_sources *sources, const struct pk_diff_file *file,
                               const char **path) {
    const char *const slash = file->name[0] == '/' ? NULL : strchr(file->name, '/');
    const char *const stripped = slash && file->may_have_prefix ? slash + 1 : NULL;
    /* Git's prefixes are one letter. A longer one is more likely a folder, if both files exist. */
    const bool is_git_prefix = slash == file->name + 1;
    const char *const names[] = {is_git_prefix ? stripped : NULL, file->name, stripped};
    for (size_t i = 0; i < PK_COUNT_OF(names); i++) {
        if (!names[i])
            continue;
        PK_TRY(pk_project_locate(&sources->arena, sources->root, pk_str_of(names[i]), path));
        if (access(*path, F_OK) == 0)
            return NULL;
    }
    *path = NULL;
    return NULL;
}

static struct pk_str ending_of(const char *path) {
    const char *const dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? pk_str_of(dot) : (struct pk_str){"", 0};
}

/* A header without code is in no mapping, so headers are never named. */
static struct pk_error *note_unbuilt(const char *path, const struct pk_project_sources *sources,
                                     const struct pk_interner *endings,
                                     struct pk_path_filter *filter, struct pk_project *project) {
    const struct pk_str ending = ending_of(path);
    struct pk_str name = pk_str_of(path);
    pk_path_below(pk_str_of(sources->root), name, &name);
    if (!ending.size || pk_str_starts_with(ending, ".h") ||
        pk_interner_find(endings, ending) == PK_NONE ||
        !pk_path_filter_keeps(filter, path, name.data, pk_is_foreign_path(path)))
        return NULL;
    PK_TRY(pk_arena_copy(&project->arena, name, &name));
    return pk_vector_push(&project->unbuilt, name.data);
}

struct pk_error *pk_project_find_changes(const struct pk_project_job *job,
                                         struct pk_project_sources *sources,
                                         struct pk_project *project) {
    const struct pk_diff *const diff = job->diff;
    PK_CLEANUP(pk_interner_deinit) struct pk_interner endings = {0};
    for (size_t i = 0; i < sources->files.count; i++) {
        const struct pk_project_source *const source = &sources->files.items[i];
        uint32_t number;
        if (!source->is_missing &&
            pk_path_below(pk_str_of(sources->root), pk_str_of(source->path), NULL))
            PK_TRY(pk_intern(&endings, ending_of(source->path), &number));
    }
    if (!endings.strings.count)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(diff->path),
                            "name the folder that its paths start from with --root, and if the "
                            "build was elsewhere, pass --remap=THERE=HERE",
                            "no source file of the binaries lies in %s", sources->root);
    PK_CLEANUP(pk_path_filter_deinit) struct pk_path_filter filter = {0};
    PK_TRY(pk_path_filter_init(&filter, job->includes, job->excludes));
    for (size_t i = 0; i < diff->files.count; i++) {
        const struct pk_diff_file *const file = &diff->files.items[i];
        if (!file->lines.count)
            continue;
        const char *path;
        PK_TRY(locate(sources, file, &path));
        if (!path && pk_interner_find(&endings, ending_of(file->name)) != PK_NONE &&
            ending_of(file->name).size)
            return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(diff->path),
                                "name the folder that its paths start from with --root",
                                "it adds to %s, which is not in %s", file->name, sources->root);
        if (!path)
            continue;
        const uint32_t number = pk_interner_find(&sources->paths, pk_str_of(path));
        if (number == PK_NONE)
            PK_TRY(note_unbuilt(path, sources, &endings, &filter, project));
        else
            sources->files.items[number].change = file;
    }
    for (size_t i = 0; i < sources->files.count; i++)
        sources->files.items[i].is_wanted &= sources->files.items[i].change != NULL;
    return NULL;
}
