#include "coverage/project/sources.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "coverage/mapping/path.h"
#include "coverage/project/rules.h"

struct pk_error *pk_project_locate(struct pk_arena *arena, const char *folder, struct pk_str path,
                                   const char **located) {
    struct pk_str joined;
    char real[PATH_MAX];
    /* The system goes first, because `..` after a symbolic link does not undo it. */
    const bool is_absolute = pk_path_is_absolute(path);
    PK_TRY(pk_arena_copy(arena, path, &joined));
    const bool is_there = is_absolute && realpath(joined.data, real);
    if (!is_there)
        PK_TRY(pk_path_join(arena, pk_str_of(is_absolute ? "" : folder), path, &joined));
    if (is_there || realpath(joined.data, real))
        PK_TRY(pk_arena_copy(arena, pk_str_of(real), &joined));
    *located = joined.data;
    return NULL;
}

/* A file has a spelling for each way that the compilers reached it. */
struct spellings {
    const struct pk_project_job *job;
    const char *folder; /* What relative ones count from. */
    struct pk_interner texts;
    PK_VECTOR(uint32_t) files; /* For each text. */
    bool *is_remap_used;
};

static void spellings_deinit(struct spellings *spellings) {
    pk_interner_deinit(&spellings->texts);
    pk_vector_deinit(&spellings->files);
    free(spellings->is_remap_used);
}

static struct pk_error *add_spelling(struct pk_project_sources *sources,
                                     struct spellings *spellings, struct pk_str text) {
    const char *path;
    PK_TRY(pk_remap_path(spellings->job->remaps, spellings->is_remap_used, &sources->arena, &text));
    PK_TRY(pk_project_locate(&sources->arena, spellings->folder, text, &path));
    uint32_t number;
    PK_TRY(pk_intern(&sources->paths, pk_str_of(path), &number));
    PK_TRY(pk_vector_push(&spellings->files, number));
    if (number < sources->files.count)
        return NULL;
    struct stat status = {0};
    const bool is_there = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return pk_vector_push(&sources->files,
                          (struct pk_project_source){.path = path,
                                                     .is_missing = !is_there,
                                                     .is_foreign = pk_is_foreign_path(path),
                                                     .time = pk_modification_time(&status),
                                                     .newest_binary_time = INT64_MIN});
}

static struct pk_error *add_binary(struct pk_project_sources *sources, struct spellings *spellings,
                                   const struct pk_project_binary *binary) {
    const struct pk_cov_mapping *const mapping = &binary->mapping;
    uint32_t *const numbers =
        pk_arena_allocate(&sources->arena, (mapping->files.count + 1) * sizeof *numbers);
    if (!numbers)
        return pk_error_no_memory();
    for (size_t i = 0; i < mapping->files.count; i++) {
        uint32_t spelling;
        PK_TRY(pk_intern(&spellings->texts, mapping->files.items[i], &spelling));
        if (spelling == spellings->files.count)
            PK_TRY(add_spelling(sources, spellings, mapping->files.items[i]));
        numbers[i] = spellings->files.items[spelling];
        struct pk_project_source *const source = &sources->files.items[numbers[i]];
        if (binary->time > source->newest_binary_time)
            source->newest_binary_time = binary->time;
    }
    for (size_t i = 0; i < mapping->units.count; i++) {
        const struct pk_cov_unit *const unit = &mapping->units.items[i];
        if (unit->version >= PK_COV_FIRST_WITH_COMPILATION_DIR && unit->file_count)
            sources->files.items[numbers[unit->first_file]].is_folder = true;
    }
    return pk_vector_push(&sources->numbers, numbers);
}

/* How many of the project's own files lie below the folder. */
static size_t count_below(const struct pk_project_sources *sources, struct pk_str folder) {
    size_t count = 0;
    for (size_t i = 0; i < sources->files.count; i++)
        count += pk_is_own_file(&sources->files.items[i]) &&
                 pk_path_below(folder, pk_str_of(sources->files.items[i].path), NULL);
    return count;
}

static struct pk_str parent_of(struct pk_str path) {
    struct pk_str name;
    pk_str_split_last(path, '/', &path, &name);
    return path;
}

static struct pk_error *find_repository(struct pk_arena *arena, struct pk_str *folder) {
    for (; folder->size; *folder = parent_of(*folder)) {
        struct pk_str mark;
        PK_TRY(pk_path_join(arena, *folder, pk_str_of(".git"), &mark));
        if (access(mark.data, F_OK) == 0)
            break;
    }
    return NULL;
}

/* The repository that we are in, or the working folder, or else the folder that has all files. */
static struct pk_error *choose_root(struct pk_project_sources *sources, const char *working,
                                    bool is_diff) {
    struct pk_str root = pk_str_of(working);
    PK_TRY(find_repository(&sources->arena, &root));
    const size_t all = count_below(sources, pk_str_of("/"));
    const bool is_repository = root.size && (is_diff || count_below(sources, root));
    if (!is_repository)
        root = pk_str_of(working);
    if (!is_repository && !is_diff && count_below(sources, root) * 2 <= all) {
        for (size_t i = 0; i < sources->files.count; i++)
            if (pk_is_own_file(&sources->files.items[i]))
                root = parent_of(pk_str_of(sources->files.items[i].path));
        while (root.size && count_below(sources, root) < all)
            root = parent_of(root);
    }
    PK_TRY(pk_arena_copy(&sources->arena, root.size ? root : pk_str_of("/"), &root));
    sources->root = root.data;
    return NULL;
}

static struct pk_error *choose_files(const struct pk_project_job *job,
                                     struct pk_project_sources *sources) {
    PK_CLEANUP(pk_path_filter_deinit) struct pk_path_filter filter = {0};
    PK_TRY(pk_path_filter_init(&filter, job->includes, job->excludes));
    for (size_t i = 0; i < sources->files.count; i++) {
        struct pk_project_source *const source = &sources->files.items[i];
        struct pk_str name = pk_str_of(source->path);
        if (strcmp(sources->root, "/") != 0)
            pk_path_below(pk_str_of(sources->root), name, &name);
        source->name = name.data;
        source->is_wanted =
            !source->is_folder &&
            pk_path_filter_keeps(&filter, source->path, source->name, source->is_foreign);
    }
    pk_path_filter_warn_of_unused(&filter, job->reporter);
    return NULL;
}

struct pk_error *pk_project_find_sources(const struct pk_project_job *job,
                                         const struct pk_project_inputs *inputs,
                                         struct pk_project_sources *sources) {
    char working[PATH_MAX];
    if (!getcwd(working, sizeof working))
        return pk_error_system(errno, ".", "find the path of");
    if (job->root) {
        if (access(job->root, X_OK) != 0)
            return pk_error_system(errno, job->root, "open");
        PK_TRY(pk_project_locate(&sources->arena, working, pk_str_of(job->root), &sources->root));
    }
    PK_CLEANUP(spellings_deinit)
    struct spellings spellings = {job, job->root ? sources->root : working};
    PK_TRY(pk_check_remaps(job->remaps));
    PK_TRY(pk_allocate(&spellings.is_remap_used, job->remaps.count));
    for (size_t i = 0; i < inputs->binaries.count; i++)
        PK_TRY(add_binary(sources, &spellings, &inputs->binaries.items[i]));
    for (size_t i = 0; i < job->remaps.count; i++)
        if (!spellings.is_remap_used[i])
            pk_warn(job->reporter,
                    pk_error_new(PK_ERROR_USAGE, PK_NOWHERE,
                                 "FROM is a folder, as the compiler saw it",
                                 "--remap=%s applies to no source file", job->remaps.items[i]));
    if (!job->root)
        PK_TRY(choose_root(sources, working, job->diff != NULL));
    return choose_files(job, sources);
}

void pk_project_sources_deinit(struct pk_project_sources *sources) {
    pk_vector_deinit(&sources->files);
    pk_interner_deinit(&sources->paths);
    pk_vector_deinit(&sources->numbers);
    pk_arena_deinit(&sources->arena);
}
