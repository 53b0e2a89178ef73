#include "coverage/project/result.h"

const char *pk_metric_name(enum pk_metric metric) {
    static const char *const names[PK_METRICS] = {"lines", "functions", "regions", "branches",
                                                  "conditions"};
    return names[metric];
}

void pk_scores_add(struct pk_score sums[PK_METRICS], const struct pk_score scores[PK_METRICS]) {
    for (enum pk_metric metric = 0; metric < PK_METRICS; metric++) {
        sums[metric].covered += scores[metric].covered;
        sums[metric].total += scores[metric].total;
    }
}

static void score(struct pk_project_file *file, enum pk_metric metric, bool is_covered) {
    file->scores[metric].covered += is_covered;
    file->scores[metric].total++;
}

void pk_project_file_score(struct pk_project_file *file) {
    memset(file->scores, 0, sizeof file->scores);
    for (size_t i = 0; i < file->lines.count; i++)
        if (file->lines.items[i].standing == PK_LINE_COUNTED)
            score(file, PK_METRIC_LINES, file->lines.items[i].count);
    for (size_t i = 0; i < file->functions.count; i++)
        score(file, PK_METRIC_FUNCTIONS, file->functions.items[i].count);
    for (size_t i = 0; i < file->regions.count; i++)
        score(file, PK_METRIC_REGIONS, file->regions.items[i].count);
    for (size_t i = 0; i < file->branches.count; i++)
        for (unsigned way = 0; way < 2; way++)
            if (file->branches.items[i].is_possible[way])
                score(file, PK_METRIC_BRANCHES, file->branches.items[i].counts[way]);
    for (size_t i = 0; i < file->decisions.count; i++) {
        const struct pk_project_decision *const decision = &file->decisions.items[i];
        for (uint32_t j = 0; j < decision->condition_count; j++)
            if (!decision->conditions[j].is_constant)
                score(file, PK_METRIC_CONDITIONS, decision->conditions[j].is_covered);
    }
}

struct pk_error *pk_line_ranges_add(struct pk_line_ranges *ranges, uint32_t first, uint32_t last) {
    if (!ranges->count || first > (uint64_t)ranges->items[ranges->count - 1].last + 1)
        return pk_vector_push(ranges, (struct pk_line_range){first, last});
    if (last > ranges->items[ranges->count - 1].last)
        ranges->items[ranges->count - 1].last = last;
    return NULL;
}

static int locate_line(const void *key, const void *item) {
    const uint32_t line = *(const uint32_t *)key;
    const struct pk_line_range *const range = item;
    return (line > range->last) - (line < range->first);
}

bool pk_line_ranges_have(const struct pk_line_ranges *ranges, uint32_t line) {
    return ranges->count &&
           bsearch(&line, ranges->items, ranges->count, sizeof *ranges->items, locate_line);
}

static bool is_uncovered(const struct pk_project_line *line) {
    return line->standing == PK_LINE_COUNTED && !line->count;
}

bool pk_project_next_uncovered(const struct pk_project_file *file, size_t *next,
                               struct pk_line_range *range) {
    const struct pk_project_line *const lines = file->lines.items;
    while (*next < file->lines.count && !is_uncovered(&lines[*next]))
        ++*next;
    if (*next == file->lines.count)
        return false;
    range->first = lines[*next].number;
    for (; *next < file->lines.count && is_uncovered(&lines[*next]); ++*next)
        range->last = lines[*next].number;
    return true;
}

void pk_project_file_deinit(struct pk_project_file *file) {
    pk_vector_deinit(&file->lines);
    pk_vector_deinit(&file->functions);
    pk_vector_deinit(&file->regions);
    pk_vector_deinit(&file->branches);
    pk_vector_deinit(&file->decisions);
    pk_vector_deinit(&file->added);
    pk_arena_deinit(&file->arena);
}

void pk_project_deinit(struct pk_project *project) {
    for (size_t i = 0; i < project->files.count; i++)
        pk_project_file_deinit(&project->files.items[i]);
    pk_vector_deinit(&project->files);
    pk_vector_deinit(&project->unbuilt);
    pk_arena_deinit(&project->arena);
    *project = (struct pk_project){0};
}
