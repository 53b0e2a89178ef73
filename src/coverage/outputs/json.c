#include "coverage/outputs/outputs.h"

#include "symbol/demangle.h"

/* It rises only when a member goes or changes its meaning. */
enum { FORMAT_VERSION = 1 };

static void put_scores(struct pk_json *json, const struct pk_score *scores) {
    pk_json_begin_object(json, "totals");
    for (enum pk_metric metric = 0; metric < PK_METRICS; metric++) {
        pk_json_begin_object(json, pk_metric_name(metric));
        pk_json_number(json, "covered", scores[metric].covered);
        pk_json_number(json, "total", scores[metric].total);
        pk_json_end_object(json);
    }
    pk_json_end_object(json);
}

static void put_pair(struct pk_json *json, const char *key, uint64_t first, uint64_t second) {
    pk_json_begin_array(json, key);
    pk_json_number(json, NULL, first);
    pk_json_number(json, NULL, second);
    pk_json_end_array(json);
}

static void begin_placed(struct pk_json *json, struct pk_extent extent) {
    pk_json_begin_object(json, NULL);
    put_pair(json, "start", extent.line, extent.column);
    put_pair(json, "end", extent.end_line, extent.end_column);
}

static void put_lines(struct pk_json *json, const char *key, const struct pk_project_file *file,
                      enum pk_line_standing standing) {
    pk_json_begin_array(json, key);
    for (size_t i = 0; i < file->lines.count; i++)
        if (file->lines.items[i].standing == standing)
            put_pair(json, NULL, file->lines.items[i].number, file->lines.items[i].count);
    pk_json_end_array(json);
}

static void put_ranges(struct pk_json *json, const struct pk_project_file *file) {
    pk_json_begin_array(json, "uncovered");
    struct pk_line_range range;
    for (size_t next = 0; pk_project_next_uncovered(file, &next, &range);)
        put_pair(json, NULL, range.first, range.last);
    pk_json_end_array(json);
    if (!file->added.count)
        return;
    pk_json_begin_array(json, "added");
    for (size_t i = 0; i < file->added.count; i++)
        put_pair(json, NULL, file->added.items[i].first, file->added.items[i].last);
    pk_json_end_array(json);
    put_lines(json, "unchanged_lines", file, PK_LINE_UNCHANGED);
}

static struct pk_error *put_functions(struct pk_json *json, const struct pk_project_file *file) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    pk_json_begin_array(json, "functions");
    for (size_t i = 0; i < file->functions.count; i++) {
        const struct pk_project_function *const function = &file->functions.items[i];
        pk_json_begin_object(json, NULL);
        pk_json_string(json, "name", pk_demangle(function->name, &scratch));
        put_pair(json, "lines", function->extent.line, function->extent.end_line);
        pk_json_number(json, "count", function->count);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
    return pk_writer_flush(&scratch);
}

static void put_branch(struct pk_json *json, const struct pk_project_branch *branch) {
    begin_placed(json, branch->extent);
    for (unsigned way = 0; way < 2; way++)
        if (branch->is_possible[way])
            pk_json_number(json, way ? "false" : "true", branch->counts[way]);
    pk_json_end_object(json);
}

static void put_decision(struct pk_json *json, const struct pk_project_decision *decision) {
    begin_placed(json, decision->extent);
    pk_json_begin_array(json, "conditions");
    for (uint32_t i = 0; i < decision->condition_count; i++) {
        const struct pk_project_condition *const condition = &decision->conditions[i];
        begin_placed(json, condition->extent);
        pk_json_bool(json, "constant", condition->is_constant);
        if (condition->is_covered)
            put_pair(json, "pair", condition->pair[0], condition->pair[1]);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
    pk_json_begin_array(json, "vectors");
    const size_t width = decision->condition_count + 1;
    for (size_t i = 0; i < decision->vector_count; i++)
        pk_json_string(json, NULL, (struct pk_str){decision->vectors + i * width, width});
    pk_json_end_array(json);
    pk_json_end_object(json);
}

struct pk_error *pk_project_put_file_lists(const struct pk_project_file *file,
                                           struct pk_json *json) {
    put_lines(json, "lines", file, PK_LINE_COUNTED);
    put_lines(json, "excluded_lines", file, PK_LINE_EXCLUDED);
    put_ranges(json, file);
    pk_json_begin_array(json, "regions");
    for (size_t i = 0; i < file->regions.count; i++) {
        begin_placed(json, file->regions.items[i].extent);
        pk_json_number(json, "count", file->regions.items[i].count);
        pk_json_end_object(json);
    }
    pk_json_end_array(json);
    pk_json_begin_array(json, "branches");
    for (size_t i = 0; i < file->branches.count; i++)
        put_branch(json, &file->branches.items[i]);
    pk_json_end_array(json);
    pk_json_begin_array(json, "decisions");
    for (size_t i = 0; i < file->decisions.count; i++)
        put_decision(json, &file->decisions.items[i]);
    pk_json_end_array(json);
    return put_functions(json, file);
}

void pk_project_put_file_heading(const struct pk_project_file *file, struct pk_json *json) {
    static const char *const states[] = {[PK_SOURCE_CURRENT] = "current",
                                         [PK_SOURCE_NEWER] = "newer",
                                         [PK_SOURCE_CHANGED] = "changed",
                                         [PK_SOURCE_MISSING] = "missing"};
    pk_json_string(json, "name", pk_str_of(file->name));
    pk_json_string(json, "source", pk_str_of(states[file->state]));
    put_scores(json, file->scores);
}

void pk_project_put_heading(const struct pk_project *project, struct pk_json *json) {
    pk_json_number(json, "version", FORMAT_VERSION);
    pk_json_string(json, "root", pk_str_of(project->root));
    pk_json_bool(json, "diff", project->is_diff);
    pk_json_number(json, "binaries", project->binary_count);
    pk_json_number(json, "profiles", project->profile_count);
    put_scores(json, project->scores);
    pk_json_begin_array(json, "unbuilt");
    for (size_t i = 0; i < project->unbuilt.count; i++)
        pk_json_string(json, NULL, pk_str_of(project->unbuilt.items[i]));
    pk_json_end_array(json);
}

struct pk_error *pk_project_write_json(const struct pk_project *project, struct pk_writer *out) {
    struct pk_json json = {out};
    pk_json_begin_object(&json, NULL);
    pk_project_put_heading(project, &json);
    pk_json_begin_array(&json, "files");
    for (size_t i = 0; i < project->files.count; i++) {
        pk_json_begin_object(&json, NULL);
        pk_project_put_file_heading(&project->files.items[i], &json);
        PK_TRY(pk_project_put_file_lists(&project->files.items[i], &json));
        pk_json_end_object(&json);
    }
    pk_json_end_array(&json);
    pk_json_end_object(&json);
    return NULL;
}
