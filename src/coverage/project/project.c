#include "coverage/project/project.h"

#include "base/parallel.h"
#include "coverage/project/changes.h"
#include "coverage/project/decode.h"
#include "coverage/project/fold.h"
#include "coverage/project/markers.h"
#include "coverage/project/naming.h"
#include "coverage/project/review.h"
#include "coverage/project/roll.h"

/* A source file that something was seen of. */
struct draft {
    const struct pk_project_source *source;
    const struct pk_source_sightings *seen;
    struct pk_project_file file;
    uint32_t unpaired_line;
};

struct drafts {
    struct draft *items;
    size_t count, capacity;
    const struct pk_project_job *job;
};

static void drafts_deinit(struct drafts *drafts) {
    for (size_t i = 0; i < drafts->count; i++)
        pk_project_file_deinit(&drafts->items[i].file);
    free(drafts->items);
}

/* The project's own files come before those outside its root. */
static int by_name(const void *left, const void *right) {
    const char *const a = ((const struct draft *)left)->source->name;
    const char *const b = ((const struct draft *)right)->source->name;
    return (*a == '/') != (*b == '/') ? (*a == '/') - (*b == '/') : strcmp(a, b);
}

static struct pk_error *make_file(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct drafts *const drafts = context;
    struct draft *const draft = &drafts->items[task];
    const struct pk_source_sightings *const seen = draft->seen;
    PK_TRY(pk_fold_code(seen->shapes.items, seen->shapes.count, &draft->file));
    PK_TRY(pk_fold_branches(seen->shapes.items, seen->shapes.count, &draft->file));
    PK_TRY(pk_fold_decisions(seen->decisions.items, seen->decisions.count, &draft->file));
    return pk_project_review(drafts->job, draft->source, &draft->file, &draft->unpaired_line);
}

static struct pk_error *keep_text(struct pk_project *project, const char *text, const char **kept) {
    struct pk_str copy;
    PK_TRY(pk_arena_copy(&project->arena, pk_str_of(text), &copy));
    *kept = copy.data;
    return NULL;
}

static void warn_of_sources(const struct drafts *drafts, const struct pk_project *project) {
    static const struct {
        enum pk_source_state state;
        const char *cause, *remedy;
    } troubles[] = {
        {PK_SOURCE_MISSING, "source files are missing",
         "if they were built in another place, pass --remap=THERE=HERE"},
        {PK_SOURCE_CHANGED, "source files changed after the build, so their counts are misplaced",
         "build and run the programs again"},
        {PK_SOURCE_NEWER, "source files are newer than their binaries, and may have changed",
         "unless they were only copied or checked out, build and run the programs again"},
    };
    const struct pk_reporter *const reporter = drafts->job->reporter;
    for (size_t i = 0; i < PK_COUNT_OF(troubles); i++) {
        PK_CLEANUP(pk_roll_deinit) struct pk_roll roll = {0};
        for (size_t j = 0; j < drafts->count; j++) {
            const struct pk_project_file *const file = &drafts->items[j].file;
            if (file->state == troubles[i].state)
                pk_roll_add(&roll,
                            pk_str_of(file->state == PK_SOURCE_MISSING ? file->path : file->name));
        }
        pk_roll_warn(&roll, reporter, troubles[i].cause, troubles[i].remedy);
    }
    for (size_t i = 0; i < drafts->count; i++)
        if (drafts->items[i].unpaired_line)
            pk_warn(
                reporter,
                pk_error_new(PK_ERROR_MALFORMED,
                             pk_at_line(drafts->items[i].file.name, drafts->items[i].unpaired_line),
                             "follow each START with one STOP",
                             "this " PK_MARKER_PREFIX " marker has no partner, and no effect"));
    PK_CLEANUP(pk_roll_deinit) struct pk_roll unbuilt = {0};
    for (size_t i = 0; i < project->unbuilt.count; i++)
        pk_roll_add(&unbuilt, pk_str_of(project->unbuilt.items[i]));
    pk_roll_warn(&unbuilt, reporter, "the diff adds to files that are in none of the binaries",
                 "if they hold code, build it for coverage and name its binary too");
}

static struct pk_error *make_files(const struct pk_project_job *job,
                                   const struct pk_project_sources *sources,
                                   const struct pk_project_sightings *sightings,
                                   struct pk_project *project) {
    PK_CLEANUP(drafts_deinit) struct drafts drafts = {.job = job};
    PK_TRY(pk_vector_reserve(&drafts, 1));
    for (size_t i = 0; i < sources->files.count; i++) {
        struct draft draft = {&sources->files.items[i], &sightings->of_sources.items[i]};
        if (!draft.seen->shapes.count)
            continue;
        PK_TRY(keep_text(project, draft.source->path, &draft.file.path));
        draft.file.name = draft.file.path + (draft.source->name - draft.source->path);
        PK_TRY(pk_vector_push(&drafts, draft));
    }
    qsort(drafts.items, drafts.count, sizeof *drafts.items, by_name);
    PK_TRY(pk_parallel_for(job->threads, drafts.count, make_file, &drafts));
    warn_of_sources(&drafts, project);
    for (size_t i = 0; i < drafts.count; i++) {
        struct pk_project_file *const file = &drafts.items[i].file;
        if (!file->scores[PK_METRIC_LINES].total)
            continue;
        PK_TRY(pk_vector_push(&project->files, *file));
        pk_scores_add(project->scores, file->scores);
        *file = (struct pk_project_file){0};
    }
    if (!project->files.count && !job->diff)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE,
                            "check --include and --exclude; a toolchain's files count only if "
                            "--include names them by an absolute path",
                            "no source file is left to report");
    return NULL;
}

struct pk_error *pk_project_measure(const struct pk_project_job *job, struct pk_project *project) {
    PK_CLEANUP(pk_project_inputs_deinit) struct pk_project_inputs inputs = {0};
    PK_TRY(pk_project_find_inputs(job, &inputs));

    PK_CLEANUP(pk_project_sources_deinit) struct pk_project_sources sources = {0};
    PK_TRY(pk_project_find_sources(job, &inputs, &sources));
    PK_TRY(keep_text(project, sources.root, &project->root));
    project->time = inputs.newest_profile_time / PK_NANOSECONDS;
    project->is_diff = job->diff != NULL;
    if (job->diff)
        PK_TRY(pk_project_find_changes(job, &sources, project));

    { /* The counts are let go before the names are unpacked. */
        PK_CLEANUP(pk_project_runs_deinit) struct pk_project_runs runs = {0};
        PK_CLEANUP(pk_project_choice_deinit) struct pk_project_choice choice = {0};
        PK_CLEANUP(pk_project_sightings_deinit) struct pk_project_sightings sightings = {0};
        PK_TRY(pk_project_read_runs(job, &inputs, &runs));
        PK_TRY(pk_project_choose(job, &inputs, &runs, &sources, &choice));
        PK_TRY(pk_project_decode(job, &inputs, &runs, &choice, sources.files.count, &sightings));
        PK_TRY(make_files(job, &sources, &sightings, project));
        project->binary_count = choice.used_binary_count;
        project->profile_count = runs.profile_count;
    }
    return job->wants_names ? pk_project_name_functions(job, &inputs, project) : NULL;
}
