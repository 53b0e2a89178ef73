#include <profkit/coverage.h>

#include "api/handle.h"
#include "coverage/project/project.h"
#include "coverage/save.h"

#define SAME_STATE(name) ((int)PK_COVERAGE_SOURCE_##name == (int)PK_SOURCE_##name)
#define SAME_FORMAT(name) ((int)PK_COVERAGE_##name == (int)PK_PROJECT_##name)
_Static_assert(SAME_STATE(CURRENT) && SAME_STATE(NEWER) && SAME_STATE(CHANGED) &&
                   SAME_STATE(MISSING) && SAME_FORMAT(TEXT) && SAME_FORMAT(LCOV) &&
                   SAME_FORMAT(JSON) && SAME_FORMAT(COBERTURA) && SAME_FORMAT(HTML),
               "the public numbers are the internal ones");

struct pk_coverage {
    struct pk_project project;
    uint32_t threads;
    struct pk_coverage_line *lines; /* Of all files. */
    size_t *first_lines;            /* For each file. */
};

PK_DEFINE_HANDLE_CLEANUP(struct pk_coverage, pk_coverage_free)

static struct pk_texts texts_of(const char *const *list) {
    size_t count = 0;
    while (list && list[count])
        count++;
    return (struct pk_texts){list, count};
}

static struct pk_error *list_lines(struct pk_coverage *coverage) {
    const struct pk_project *const project = &coverage->project;
    PK_TRY(pk_allocate(&coverage->lines, project->scores[PK_METRIC_LINES].total));
    PK_TRY(pk_allocate(&coverage->first_lines, project->files.count));
    for (size_t i = 0, next = 0; i < project->files.count; i++) {
        const struct pk_project_file *const file = &project->files.items[i];
        coverage->first_lines[i] = next;
        for (size_t j = 0; j < file->lines.count; j++)
            if (file->lines.items[j].standing == PK_LINE_COUNTED)
                coverage->lines[next++] = (struct pk_coverage_line){file->lines.items[j].number,
                                                                    file->lines.items[j].count};
    }
    return NULL;
}

struct pk_error *pk_coverage_measure(const char *const *paths,
                                     const struct pk_coverage_options *options,
                                     struct pk_coverage **coverage) {
    struct pk_coverage_options given = {0};
    PK_TRY(pk_copy_options(&given, sizeof given, options));
    if (given.flags & ~(uint32_t)(PK_COVERAGE_SKIP_INVALID | PK_COVERAGE_IGNORE_MARKERS))
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL, "unknown flags for coverage");
    PK_CLEANUP(pk_diff_deinit) struct pk_diff diff = {0};
    if (given.diff)
        PK_TRY(pk_diff_open(&diff, given.diff));
    const struct pk_project_job job = {
        .paths = texts_of(paths),
        .root = given.root,
        .includes = texts_of(given.includes),
        .excludes = texts_of(given.excludes),
        .remaps = texts_of(given.remaps),
        .diff = given.diff ? &diff : NULL,
        .ignores_markers = given.flags & PK_COVERAGE_IGNORE_MARKERS,
        .skips_invalid = given.flags & PK_COVERAGE_SKIP_INVALID,
        .wants_names = true,
        .threads = given.threads,
        .reporter = &(const struct pk_reporter){given.warn, NULL, given.warn_context},
    };
    PK_CLEANUP(pk_coverage_free_pointer) struct pk_coverage *made = NULL;
    PK_TRY(pk_allocate(&made, 1));
    made->threads = given.threads;
    PK_TRY(pk_project_measure(&job, &made->project));
    PK_TRY(list_lines(made));
    *coverage = PK_TAKE(made);
    return NULL;
}

void pk_coverage_free(struct pk_coverage *coverage) {
    if (!coverage)
        return;
    pk_project_deinit(&coverage->project);
    free(coverage->lines);
    free(coverage->first_lines);
    free(coverage);
}

static struct pk_error *check_number(const char *what, size_t number, size_t count) {
    return number < count ? NULL
                          : pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                                         "there is no %s %zu among %zu", what, number, count);
}

/* Both structures start with their size. */
static struct pk_error *hand_over(void *theirs, const void *ours) {
    PK_TRY(pk_check_result_size(theirs, "structure"));
    pk_copy_result(theirs, ours, *(const size_t *)ours);
    return NULL;
}

static struct pk_coverage_score score_of(struct pk_score score) {
    return (struct pk_coverage_score){score.covered, score.total};
}

struct pk_error *pk_coverage_get_totals(const struct pk_coverage *coverage, size_t file,
                                        struct pk_coverage_totals *totals) {
    const struct pk_score *scores = coverage->project.scores;
    if (file != PK_COVERAGE_ALL_FILES) {
        PK_TRY(check_number("file", file, coverage->project.files.count));
        scores = coverage->project.files.items[file].scores;
    }
    return hand_over(
        totals, &(const struct pk_coverage_totals){
                    sizeof *totals, score_of(scores[PK_METRIC_LINES]),
                    score_of(scores[PK_METRIC_FUNCTIONS]), score_of(scores[PK_METRIC_REGIONS]),
                    score_of(scores[PK_METRIC_BRANCHES]), score_of(scores[PK_METRIC_CONDITIONS])});
}

size_t pk_coverage_file_count(const struct pk_coverage *coverage) {
    return coverage->project.files.count;
}

struct pk_error *pk_coverage_get_file(const struct pk_coverage *coverage, size_t number,
                                      struct pk_coverage_file *file) {
    PK_TRY(check_number("file", number, coverage->project.files.count));
    const struct pk_project_file *const own = &coverage->project.files.items[number];
    return hand_over(file,
                     &(const struct pk_coverage_file){
                         sizeof *file, own->path, own->name, (enum pk_coverage_source)own->state,
                         coverage->lines + coverage->first_lines[number],
                         own->scores[PK_METRIC_LINES].total, own->functions.count});
}

struct pk_error *pk_coverage_get_function(const struct pk_coverage *coverage, size_t file,
                                          size_t number, struct pk_coverage_function *function) {
    PK_TRY(check_number("file", file, coverage->project.files.count));
    const struct pk_project_file *const holder = &coverage->project.files.items[file];
    PK_TRY(check_number("function", number, holder->functions.count));
    const struct pk_project_function *const own = &holder->functions.items[number];
    return hand_over(function, &(const struct pk_coverage_function){
                                   sizeof *function, own->name.data, own->extent.line,
                                   own->extent.end_line, own->count});
}

struct pk_error *pk_coverage_save(const struct pk_coverage *coverage, const char *path,
                                  enum pk_coverage_format format) {
    if (format < PK_COVERAGE_TEXT || format > PK_COVERAGE_HTML)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL, "unknown format for coverage");
    return pk_project_save(&coverage->project,
                           &(const struct pk_project_destination){
                               path, (enum pk_project_format)format, .threads = coverage->threads});
}
