#include "profile/input_list.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lines.h"
#include "base/number.h"
#include "base/output.h"
#include "base/replace.h"

static struct pk_error *add_file(struct pk_input_list *list, const char *path, uint64_t weight) {
    struct pk_str copy;
    PK_TRY(pk_arena_copy(&list->paths, pk_str_of(path), &copy));
    return pk_vector_push(&list->inputs, (struct pk_input){.path = copy.data, .weight = weight});
}

struct pk_error *pk_inputs_open_once(struct pk_input_list *list, const char *path,
                                     struct pk_file *file) {
    if (strcmp(path, "-") == 0) {
        if (list->has_read_standard_input)
            return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "save one of them to a file",
                                "standard input is named twice");
        list->has_read_standard_input = true;
    }
    return pk_file_open(file, path);
}

static struct pk_error *add_pipe(struct pk_input_list *list, const char *path, uint64_t weight) {
    PK_TRY(pk_vector_extend(&list->pipes, 1));
    struct pk_file *const pipe = &list->pipes.items[list->pipes.count - 1];
    PK_TRY(pk_inputs_open_once(list, path, pipe));
    PK_TRY(add_file(list, path, weight));
    list->inputs.items[list->inputs.count - 1].bytes = pipe->bytes;
    return NULL;
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_output(const struct stat *file, const struct stat *output) {
    return S_ISREG(output->st_mode) && file->st_dev == output->st_dev &&
           file->st_ino == output->st_ino;
}

/* An old result must not be counted again. A raw profile is none, and would be lost. */
static struct pk_error *leave_out_output(const char *path) {
    const struct pk_format *format;
    PK_TRY(pk_input_format(&(const struct pk_input){path, 1}, &format));
    return format->is_irreplaceable ? pk_refuse_to_replace(path, &path, 1) : NULL;
}

static struct pk_error *add_entry(struct pk_input_list *list, const FTSENT *entry, uint64_t weight,
                                  const struct stat *output) {
    const int info = entry->fts_info;
    if (info == FTS_DNR || info == FTS_ERR || info == FTS_NS)
        return entry->fts_errno == ENOENT && entry->fts_level != FTS_ROOTLEVEL
                   ? NULL
                   : pk_error_system(entry->fts_errno, entry->fts_path, "list");
    if ((info != FTS_F && info != FTS_SLNONE) ||
        pk_str_starts_with(pk_str_of(entry->fts_name), PK_TEMPORARY_PREFIX))
        return NULL;
    if (is_output(entry->fts_statp, output))
        return leave_out_output(entry->fts_path);
    PK_TRY(add_file(list, entry->fts_path, weight));
    /* A dangling link is an input too: an invalid one, and not one that has just been removed. */
    list->inputs.items[list->inputs.count - 1].is_from_folder = !S_ISLNK(entry->fts_statp->st_mode);
    return NULL;
}

static struct pk_error *add_directory(struct pk_input_list *list, const char *path,
                                      uint64_t weight) {
    struct stat output = {0};
    if (list->output && (strcmp(list->output, "-") == 0 ? fstat(STDOUT_FILENO, &output)
                                                        : stat(list->output, &output)) != 0)
        output.st_mode = 0;
    char *const roots[] = {(char *)(uintptr_t)path, NULL};
    FTS *const walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return pk_error_system(errno, path, "list");
    struct pk_error *error = NULL;
    const FTSENT *entry;
    while (!error && (entry = fts_read(walk)))
        error = add_entry(list, entry, weight, &output);
    /* At the true end of the walk, errno is zero. */
    if (!error && errno)
        error = pk_error_system(errno, path, "list");
    fts_close(walk);
    return error;
}

struct pk_error *pk_inputs_add_path(struct pk_input_list *list, const char *path, uint64_t weight) {
    if (strcmp(path, "-") == 0)
        return add_pipe(list, path, weight);
    struct stat status;
    if (stat(path, &status) != 0)
        return pk_error_system(errno, path, "open");
    if (S_ISDIR(status.st_mode))
        return add_directory(list, path, weight);
    return S_ISREG(status.st_mode) ? add_file(list, path, weight) : add_pipe(list, path, weight);
}

static struct pk_error *add_weighted(struct pk_input_list *list, const char *text,
                                     struct pk_place place) {
    struct pk_str digits, path;
    uint64_t weight;
    if (!pk_str_split(pk_str_of(text), ',', &digits, &path) ||
        !pk_parse_decimal(pk_str_trim(digits), &weight) || weight == 0)
        return pk_error_new(PK_ERROR_USAGE, place, "write WEIGHT,FILE, such as 3,run.profraw",
                            "input weight must be a positive integer, in '%s'", text);
    return pk_inputs_add_path(list, pk_str_trim(path).data, weight);
}

struct pk_error *pk_inputs_add_weighted(struct pk_input_list *list, const char *text) {
    return add_weighted(list, text, PK_NOWHERE);
}

static bool starts_with_weight(const char *entry) {
    const size_t digits = strspn(entry, "0123456789");
    return digits && entry[digits] == ',';
}

struct pk_error *pk_inputs_add_list(struct pk_input_list *list, const char *list_path) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    PK_TRY(pk_inputs_open_once(list, list_path, &file));
    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, list_path, file.bytes));
    for (struct pk_str line; pk_lines_next_content(&lines, &line);) {
        PK_AUTO_FREE char *entry = strndup(line.data, line.size);
        if (!entry)
            return pk_error_no_memory();
        if (strlen(entry) != line.size)
            return pk_error_new(PK_ERROR_USAGE, pk_lines_place(&lines),
                                "list one path on each line", "the line holds a null byte");
        /* A comma may also be part of a path. */
        if (starts_with_weight(entry) || (strchr(entry, ',') && access(entry, F_OK) != 0))
            PK_TRY(add_weighted(list, entry, pk_lines_place(&lines)));
        else
            PK_TRY(pk_inputs_add_path(list, entry, 1));
    }
    return NULL;
}

void pk_inputs_deinit(struct pk_input_list *list) {
    for (size_t i = 0; i < list->pipes.count; i++)
        pk_file_close(&list->pipes.items[i]);
    pk_vector_deinit(&list->pipes);
    pk_vector_deinit(&list->inputs);
    pk_arena_deinit(&list->paths);
}
