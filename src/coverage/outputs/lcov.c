/* The tracefile that geninfo(1) describes, with the records that every release of lcov reads. */
#include "coverage/outputs/outputs.h"

#include <inttypes.h>

#include "base/map.h"

static void write_score(struct pk_writer *out, const char *tag, struct pk_score score) {
    pk_write_format(out, "%sF:%" PRIu64 "\n%sH:%" PRIu64 "\n", tag, score.total, tag,
                    score.covered);
}

/* A comma or a line's end would cut the name short. */
static void write_name(struct pk_writer *out, struct pk_str name) {
    for (size_t i = 0; i < name.size; i++) {
        const char c = name.data[i];
        pk_write_char(out, (char)(c == ',' || (unsigned char)c < ' ' ? '?' : c));
    }
}

/*
 * lcov knows a function by its name, which the two sides of an #if may share. Those get their line
 * and column, in the form of a clone's suffix, which demanglers accept.
 */
static struct pk_error *write_functions(struct pk_writer *out, const struct pk_project_file *file) {
    const struct pk_project_function *const functions = file->functions.items;
    PK_CLEANUP(pk_map_deinit) struct pk_map uses = {0};
    for (size_t i = 0; i < file->functions.count; i++)
        PK_TRY(pk_map_add(&uses, pk_hash_bytes(functions[i].name.data, functions[i].name.size), 1));
    for (unsigned has_counts = 0; has_counts < 2; has_counts++) {
        for (size_t i = 0; i < file->functions.count; i++) {
            const struct pk_extent at = functions[i].extent;
            const struct pk_str name = functions[i].name;
            pk_write_text(out, has_counts ? "FNDA:" : "FN:");
            pk_write_decimal(out, has_counts ? functions[i].count : at.line);
            pk_write_char(out, ',');
            write_name(out, name);
            if (*pk_map_find(&uses, pk_hash_bytes(name.data, name.size)) > 1)
                pk_write_format(out, ".%" PRIu32 ".%" PRIu32, at.line, at.column);
            pk_write_char(out, '\n');
        }
    }
    return NULL;
}

static void write_branches(struct pk_writer *out, const struct pk_project_file *file) {
    for (size_t i = 0, block = 0; i < file->branches.count; i++) {
        const struct pk_project_branch *const branch = &file->branches.items[i];
        block = i && branch[-1].extent.line == branch->extent.line ? block + 1 : 0;
        for (unsigned way = 0; way < 2; way++) {
            if (!branch->is_possible[way])
                continue;
            pk_write_format(out, "BRDA:%" PRIu32 ",%zu,%u,", branch->extent.line, block, way);
            if (branch->counts[0] || branch->counts[1])
                pk_write_decimal(out, branch->counts[way]);
            else
                pk_write_char(out, '-'); /* It was never reached. */
            pk_write_char(out, '\n');
        }
    }
}

static struct pk_error *write_file(struct pk_writer *out, const struct pk_project_file *file) {
    pk_write_format(out, "SF:%s\n", file->path);
    PK_TRY(write_functions(out, file));
    write_score(out, "FN", file->scores[PK_METRIC_FUNCTIONS]);
    write_branches(out, file);
    write_score(out, "BR", file->scores[PK_METRIC_BRANCHES]);
    for (size_t i = 0; i < file->lines.count; i++) {
        const struct pk_project_line *const line = &file->lines.items[i];
        if (line->standing == PK_LINE_COUNTED)
            pk_write_format(out, "DA:%" PRIu32 ",%" PRIu64 "\n", line->number, line->count);
    }
    write_score(out, "L", file->scores[PK_METRIC_LINES]);
    pk_write_text(out, "end_of_record\n");
    return NULL;
}

struct pk_error *pk_project_write_lcov(const struct pk_project *project, struct pk_writer *out) {
    for (size_t i = 0; i < project->files.count; i++)
        if (strpbrk(project->files.items[i].path, "\r\n"))
            return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(project->files.items[i].path),
                                "exclude the file, or choose another format",
                                "lcov's format cannot hold a path with a line break");
    for (size_t i = 0; i < project->files.count; i++)
        PK_TRY(write_file(out, &project->files.items[i]));
    return NULL;
}
