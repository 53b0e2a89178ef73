/* XML by Cobertura's coverage-04.dtd. A folder is a package, and a file a class. */
#include "coverage/outputs/outputs.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "symbol/demangle.h"

/* XML has no way to write most control characters, U+FFFE, U+FFFF, or bytes that are not UTF-8. */
static void write_escaped(struct pk_writer *out, struct pk_str text) {
    while (text.size) {
        const unsigned char byte = (unsigned char)text.data[0];
        const size_t length = byte < 0x80 ? 1 : pk_utf8_sequence_length(pk_str_as_bytes(text));
        if (byte && strchr("&<>\"\t\n\r", byte))
            pk_write_format(out, "&#%u;", byte);
        else if (byte < ' ' || !length || pk_str_starts_with(text, "\xef\xbf\xbe") ||
                 pk_str_starts_with(text, "\xef\xbf\xbf"))
            pk_write_text(out, "&#xfffd;");
        else
            pk_write(out, text.data, length);
        text = pk_str_skip(text, length ? length : 1);
    }
}

static void write_attribute(struct pk_writer *out, const char *name, struct pk_str value) {
    pk_write_format(out, " %s=\"", name);
    write_escaped(out, value);
    pk_write_char(out, '"');
}

static void write_rates(struct pk_writer *out, struct pk_score lines, struct pk_score branches) {
    const unsigned line = pk_score_basis_points(lines), branch = pk_score_basis_points(branches);
    pk_write_format(out, " line-rate=\"%u.%04u\" branch-rate=\"%u.%04u\" complexity=\"0\"",
                    line / 10000, line % 10000, branch / 10000, branch % 10000);
}

struct xml_line {
    uint32_t number;
    uint64_t count;
    struct pk_score branches;
};

struct xml_lines {
    struct xml_line *items;
    size_t count, capacity;
};

static struct pk_error *list_lines(const struct pk_project_file *file, struct xml_lines *lines) {
    PK_TRY(pk_vector_reserve(lines, file->lines.count));
    for (size_t i = 0, next = 0; i < file->lines.count; i++) {
        if (file->lines.items[i].standing != PK_LINE_COUNTED)
            continue;
        struct xml_line line = {file->lines.items[i].number, file->lines.items[i].count};
        for (; next < file->branches.count && file->branches.items[next].extent.line <= line.number;
             next++) {
            const struct pk_project_branch *const branch = &file->branches.items[next];
            for (unsigned way = 0; way < 2; way++) {
                line.branches.total += branch->is_possible[way];
                line.branches.covered += branch->is_possible[way] && branch->counts[way];
            }
        }
        lines->items[lines->count++] = line;
    }
    return NULL;
}

static void write_lines(struct pk_writer *out, const struct xml_line *lines, size_t count) {
    pk_write_text(out, "<lines>\n");
    for (size_t i = 0; i < count; i++) {
        const struct pk_score branches = lines[i].branches;
        pk_write_format(out, "<line number=\"%" PRIu32 "\" hits=\"%" PRIu64 "\" branch=\"%s\"",
                        lines[i].number, lines[i].count, branches.total ? "true" : "false");
        if (branches.total)
            pk_write_format(out, " condition-coverage=\"%u%% (%" PRIu64 "/%" PRIu64 ")\"",
                            pk_score_basis_points(branches) / 100, branches.covered,
                            branches.total);
        pk_write_text(out, "/>\n");
    }
    pk_write_text(out, "</lines>\n");
}

static void write_method(struct pk_writer *out, struct pk_str name, const struct xml_line *lines,
                         size_t count) {
    struct pk_score hit = {0, count}, branches = {0};
    for (size_t i = 0; i < count; i++) {
        hit.covered += lines[i].count > 0;
        branches.covered += lines[i].branches.covered;
        branches.total += lines[i].branches.total;
    }
    pk_write_text(out, "<method");
    write_attribute(out, "name", name);
    pk_write_text(out, " signature=\"\"");
    write_rates(out, hit, branches);
    pk_write_text(out, ">\n");
    write_lines(out, lines, count);
    pk_write_text(out, "</method>\n");
}

static struct pk_error *write_class(struct pk_writer *out, const struct pk_project_file *file) {
    PK_AUTO_FREE struct xml_lines lines = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer scratch = {0};
    PK_TRY(list_lines(file, &lines));
    pk_write_text(out, "<class");
    write_attribute(out, "name", pk_str_of(file->name));
    write_attribute(out, "filename", pk_str_of(file->name));
    write_rates(out, file->scores[PK_METRIC_LINES], file->scores[PK_METRIC_BRANCHES]);
    pk_write_text(out, ">\n<methods>\n");
    for (size_t i = 0, first = 0; i < file->functions.count; i++) {
        const struct pk_project_function *const function = &file->functions.items[i];
        while (first < lines.count && lines.items[first].number < function->extent.line)
            first++;
        size_t end = first;
        while (end < lines.count && lines.items[end].number <= function->extent.end_line)
            end++;
        write_method(out, pk_demangle(function->name, &scratch), lines.items + first, end - first);
    }
    pk_write_text(out, "</methods>\n");
    write_lines(out, lines.items, lines.count);
    pk_write_text(out, "</class>\n");
    return pk_writer_flush(&scratch);
}

static struct pk_str folder_of(const struct pk_project_file *file) {
    struct pk_str folder, name;
    return pk_str_split_last(pk_str_of(file->name), '/', &folder, &name) ? folder : pk_str_of(".");
}

static int by_folder(const void *left, const void *right) {
    const struct pk_project_file *const *const a = left, *const *const b = right;
    const int order = pk_str_compare(folder_of(*a), folder_of(*b));
    return order ? order : (*a > *b) - (*a < *b);
}

static struct pk_error *write_packages(struct pk_writer *out, const struct pk_project *project) {
    const size_t count = project->files.count;
    PK_AUTO_FREE const struct pk_project_file **files = NULL;
    PK_TRY(pk_allocate(&files, count));
    for (size_t i = 0; i < count; i++)
        files[i] = &project->files.items[i];
    qsort((void *)files, count, sizeof *files, by_folder);
    for (size_t first = 0, end = 0; first < count;) {
        const struct pk_str folder = folder_of(files[first]);
        struct pk_score scores[PK_METRICS] = {0};
        for (; end < count && pk_str_equal(folder_of(files[end]), folder); end++)
            pk_scores_add(scores, files[end]->scores);
        pk_write_text(out, "<package");
        write_attribute(out, "name", folder);
        write_rates(out, scores[PK_METRIC_LINES], scores[PK_METRIC_BRANCHES]);
        pk_write_text(out, ">\n<classes>\n");
        for (; first < end; first++)
            PK_TRY(write_class(out, files[first]));
        pk_write_text(out, "</classes>\n</package>\n");
    }
    return NULL;
}

struct pk_error *pk_project_write_cobertura(const struct pk_project *project,
                                            struct pk_writer *out) {
    const struct pk_score lines = project->scores[PK_METRIC_LINES];
    const struct pk_score branches = project->scores[PK_METRIC_BRANCHES];
    /* It has no DOCTYPE, which readers would try to fetch, or refuse. */
    pk_write_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<coverage");
    write_rates(out, lines, branches);
    pk_write_format(out,
                    " lines-covered=\"%" PRIu64 "\" lines-valid=\"%" PRIu64
                    "\" branches-covered=\"%" PRIu64 "\" branches-valid=\"%" PRIu64
                    "\" version=\"profkit\" timestamp=\"%" PRId64 "\">\n<sources>\n<source>",
                    lines.covered, lines.total, branches.covered, branches.total, project->time);
    write_escaped(out, pk_str_of(project->root));
    pk_write_text(out, "</source>\n</sources>\n<packages>\n");
    PK_TRY(write_packages(out, project));
    pk_write_text(out, "</packages>\n</coverage>\n");
    return NULL;
}
