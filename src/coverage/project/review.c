#include "coverage/project/review.h"

#include <ctype.h>

#include "coverage/project/markers.h"

struct source_lines {
    struct pk_str *items; /* With a carriage return, where they have one. */
    size_t count, capacity;
};

static struct pk_error *split_lines(struct pk_str text, struct source_lines *lines) {
    for (bool has_more = true; has_more;) {
        struct pk_str line;
        has_more = pk_str_split(text, '\n', &line, &text);
        PK_TRY(pk_vector_push(lines, line));
    }
    return NULL;
}

static bool has_position(const struct source_lines *lines, uint32_t line, uint32_t column) {
    /* An end lies past the last byte, and rustc widens an empty region by one more. */
    enum { MOST_OVERHANG = 2 };
    return line - 1 < lines->count &&
           (column == UINT32_MAX || column <= lines->items[line - 1].size + MOST_OVERHANG);
}

/* A mapping has no checksum, but once lines move, some region lies past the end of its line. */
static bool fits(const struct pk_project_file *file, const struct source_lines *lines) {
    for (size_t i = 0; i < file->regions.count; i++) {
        const struct pk_extent extent = file->regions.items[i].extent;
        if (!has_position(lines, extent.line, extent.column) ||
            !has_position(lines, extent.end_line, extent.end_column))
            return false;
    }
    return true;
}

static bool has_text_at(const struct source_lines *lines, uint32_t line, uint32_t column) {
    /* The first line may have a BOM, which only some compilers count. */
    return line == 1 || (line - 1 < lines->count && column - 1 < lines->items[line - 1].size &&
                         !isspace((unsigned char)lines->items[line - 1].data[column - 1]));
}

/* A closer look at a file that was saved after the build: no function starts or ends in a blank. */
static bool functions_fit(const struct pk_project_file *file, const struct source_lines *lines) {
    for (size_t i = 0; i < file->functions.count; i++) {
        const struct pk_extent at = file->functions.items[i].extent;
        if (!has_text_at(lines, at.line, at.column) ||
            !has_text_at(lines, at.end_line, at.end_column - 1))
            return false;
    }
    return true;
}

static struct pk_error *find_added(const struct pk_diff *diff, const struct pk_diff_file *change,
                                   const struct source_lines *lines, struct pk_project_file *file) {
    for (size_t i = 0; i < change->lines.count; i++) {
        const struct pk_added_line added = change->lines.items[i];
        if (added.number > lines->count ||
            pk_diff_hash_line(lines->items[added.number - 1]) != added.text_hash)
            return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_at_line(file->name, added.number),
                                "the diff must end at the files as they are now, as that of "
                                "git diff --merge-base main does",
                                "this is not the line that the diff in %s adds", diff->path);
        PK_TRY(pk_line_ranges_add(&file->added, added.number, added.number));
    }
    return file->state == PK_SOURCE_CHANGED
               ? pk_error_new(
                     PK_ERROR_INCOMPATIBLE, pk_in_file(file->name),
                     "build and run the programs again",
                     "the file changed after the build, so the diff's lines cannot be found")
               : NULL;
}

static enum pk_line_standing standing_of(const struct pk_project_file *file,
                                         const struct pk_markers *markers, uint32_t line) {
    if (pk_line_ranges_have(&markers->code, line))
        return PK_LINE_EXCLUDED;
    return !file->added.count || pk_line_ranges_have(&file->added, line) ? PK_LINE_COUNTED
                                                                         : PK_LINE_UNCHANGED;
}

/* Whatever spans lines belongs to its first. */
#define KEEP_COUNTED(list, first_line, also_excluded)                                              \
    do {                                                                                           \
        size_t kept = 0;                                                                           \
        for (size_t i = 0; i < (list).count; i++)                                                  \
            if (standing_of(file, markers, (list).items[i].first_line) == PK_LINE_COUNTED &&       \
                !pk_line_ranges_have(also_excluded, (list).items[i].first_line))                   \
                (list).items[kept++] = (list).items[i];                                            \
        (list).count = kept;                                                                       \
    } while (0)

static void leave_out(struct pk_project_file *file, const struct pk_markers *markers) {
    static const struct pk_line_ranges nothing;
    for (size_t i = 0; i < file->lines.count; i++)
        file->lines.items[i].standing = standing_of(file, markers, file->lines.items[i].number);
    KEEP_COUNTED(file->functions, extent.line, &nothing);
    KEEP_COUNTED(file->regions, extent.line, &nothing);
    KEEP_COUNTED(file->branches, extent.line, &markers->branches);
    KEEP_COUNTED(file->decisions, extent.line, &markers->branches);
}

struct pk_error *pk_project_review(const struct pk_project_job *job,
                                   const struct pk_project_source *source,
                                   struct pk_project_file *file, uint32_t *unpaired_line) {
    PK_CLEANUP(pk_markers_deinit) struct pk_markers markers = {0};
    file->state = PK_SOURCE_MISSING;
    if (!source->is_missing) {
        PK_CLEANUP(pk_file_close) struct pk_file text = {0};
        PK_AUTO_FREE struct source_lines lines = {0};
        PK_TRY(pk_file_read(&text, source->path));
        PK_TRY(split_lines(pk_bytes_as_str(text.bytes), &lines));
        file->state =
            source->time > source->newest_binary_time ? PK_SOURCE_NEWER : PK_SOURCE_CURRENT;
        if (!fits(file, &lines) || (file->state == PK_SOURCE_NEWER && !functions_fit(file, &lines)))
            file->state = PK_SOURCE_CHANGED;
        if (source->change)
            PK_TRY(find_added(job->diff, source->change, &lines, file));
        if (!job->ignores_markers)
            PK_TRY(pk_markers_read(&markers, pk_bytes_as_str(text.bytes)));
    }
    leave_out(file, &markers);
    pk_project_file_score(file);
    *unpaired_line = markers.unpaired_line;
    return NULL;
}
