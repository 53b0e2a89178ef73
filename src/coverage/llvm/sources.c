#include "coverage/llvm/sources.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "coverage/mapping/path.h"

static struct pk_error *concatenate(struct pk_arena *arena, struct pk_str first,
                                    struct pk_str second, struct pk_str *result) {
    char *const text = pk_arena_allocate(arena, first.size + second.size + 1);
    if (!text)
        return pk_error_no_memory();
    memcpy(text, first.data, first.size);
    memcpy(text + first.size, second.data, second.size);
    text[first.size + second.size] = '\0';
    *result = (struct pk_str){text, first.size + second.size};
    return NULL;
}

static struct pk_error *as_prefix(struct pk_arena *arena, struct pk_str folder,
                                  struct pk_str *prefix) {
    PK_TRY(pk_path_join(arena, (struct pk_str){0}, folder, prefix));
    if (!prefix->size || prefix->data[prefix->size - 1] == '/')
        return NULL;
    return concatenate(arena, *prefix, pk_str_of("/"), prefix);
}

static struct pk_error *add_equivalence(struct pk_llvm_sources *sources, const char *text) {
    struct pk_str recorded, local;
    pk_str_split(pk_str_of(text), ',', &recorded, &local);
    if (!recorded.size || !local.size)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "write the two folders as RECORDED,LOCAL",
                            "--path-equivalence: '%s' is not a pair of folders", text);
    PK_TRY(as_prefix(&sources->arena, recorded, &recorded));
    PK_TRY(as_prefix(&sources->arena, local, &local));
    return pk_vector_push(&sources->equivalences, (struct pk_llvm_equivalence){recorded, local});
}

/* `*number` is PK_NONE if the file is ignored. */
static struct pk_error *add_file(struct pk_llvm_sources *sources, const char *here,
                                 const char *path, uint32_t *number) {
    struct pk_str absolute;
    PK_TRY(pk_path_join(&sources->arena, pk_str_of(path[0] == '/' ? "" : here), pk_str_of(path),
                        &absolute));
    *number = PK_NONE;
    return pk_llvm_patterns_match(&sources->ignored, absolute)
               ? NULL
               : pk_intern(&sources->named, absolute, number);
}

static void close_walk(FTS *const *walk) {
    if (*walk)
        fts_close(*walk);
}

/* In the order that the folders list them, which is the order of llvm-cov's rows. */
static struct pk_error *add_folder(struct pk_llvm_sources *sources, const char *here,
                                   const char *path, const struct pk_reporter *reporter) {
    PK_AUTO_FREE char *root = strdup(path);
    if (!root)
        return pk_error_no_memory();
    char *const roots[] = {root, NULL};
    PK_CLEANUP(close_walk) FTS *const walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return pk_error_system(errno, path, "list");
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        uint32_t number;
        if (entry->fts_info == FTS_F)
            PK_TRY(add_file(sources, here, entry->fts_path, &number));
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
            pk_warn(reporter, pk_error_system(entry->fts_errno, entry->fts_path, "list"));
    }
    return NULL;
}

static struct pk_error *add_source(struct pk_llvm_sources *sources, const char *here,
                                   const char *path, const struct pk_reporter *reporter) {
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return add_folder(sources, here, path, reporter);
    /* With an equivalence, it may be the path of another machine. */
    if (!exists && !sources->equivalences.count) {
        pk_warn(reporter, pk_error_new(PK_ERROR_USAGE, pk_in_file(path), "check the path",
                                       "there is no such source file, so it is ignored"));
        return NULL;
    }
    uint32_t number;
    PK_TRY(add_file(sources, here, path, &number));
    return number == PK_NONE ? NULL : pk_vector_push(&sources->named_alone, number);
}

struct pk_error *pk_llvm_sources_init(struct pk_llvm_sources *sources,
                                      const struct pk_llvm_job *job) {
    for (size_t i = 0; i < job->ignored_files.count; i++)
        PK_TRY(pk_llvm_add_pattern(&sources->ignored, job->ignored_files.items[i],
                                   "--ignore-filename-regex", job->reporter));
    for (size_t i = 0; i < job->path_equivalences.count; i++)
        PK_TRY(add_equivalence(sources, job->path_equivalences.items[i]));
    if (!job->sources.count)
        return NULL;
    /* As the shell spells it, links and all. Clang records that spelling too. */
    PK_AUTO_FREE char *here = get_current_dir_name();
    if (!here)
        return pk_error_system(errno, ".", "find");
    for (size_t i = 0; i < job->sources.count; i++)
        PK_TRY(add_source(sources, here, job->sources.items[i], job->reporter));
    return NULL;
}

struct pk_error *pk_llvm_local_path(struct pk_llvm_sources *sources, struct pk_str recorded,
                                    struct pk_str *local) {
    *local = recorded;
    if (sources->equivalences.count)
        PK_TRY(pk_path_join(&sources->arena, (struct pk_str){0}, recorded, &recorded));
    for (size_t i = 0; i < sources->equivalences.count; i++) {
        const struct pk_llvm_equivalence *const pair = &sources->equivalences.items[i];
        if (pk_str_starts_with(recorded, pair->recorded.data))
            return concatenate(&sources->arena, pair->local,
                               pk_str_skip(recorded, pair->recorded.size), local);
    }
    return NULL;
}

void pk_llvm_sources_deinit(struct pk_llvm_sources *sources) {
    pk_llvm_patterns_deinit(&sources->ignored);
    pk_vector_deinit(&sources->equivalences);
    pk_interner_deinit(&sources->named);
    pk_vector_deinit(&sources->named_alone);
    pk_arena_deinit(&sources->arena);
}
