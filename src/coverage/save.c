#include "coverage/save.h"

#include <sys/stat.h>

#include "base/output.h"
#include "base/replace.h"
#include "coverage/project/inputs.h"
#include "coverage/site/site.h"

static bool is_page(const char *path) {
    struct stat status;
    return strcmp(path, "-") == 0 || pk_has_extension(path, "html") ||
           (stat(path, &status) == 0 && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode));
}

enum pk_project_format pk_project_format_of(const struct pk_project_destination *destination) {
    static const struct {
        const char *ending;
        enum pk_project_format format;
    } endings[] = {{"info", PK_PROJECT_LCOV},
                   {"lcov", PK_PROJECT_LCOV},
                   {"json", PK_PROJECT_JSON},
                   {"xml", PK_PROJECT_COBERTURA},
                   {"html", PK_PROJECT_HTML}};
    if (destination->format != PK_PROJECT_BY_NAME)
        return destination->format;
    for (size_t i = 0; i < PK_COUNT_OF(endings); i++)
        if (pk_has_extension(destination->path, endings[i].ending))
            return endings[i].format;
    struct stat status;
    const char *const slash = strrchr(destination->path, '/');
    const bool is_folder =
        (slash && !slash[1]) || (strcmp(destination->path, "-") != 0 &&
                                 stat(destination->path, &status) == 0 && S_ISDIR(status.st_mode));
    return is_folder ? PK_PROJECT_HTML : PK_PROJECT_TEXT;
}

struct pk_error *pk_project_save(const struct pk_project *project,
                                 const struct pk_project_destination *destination) {
    const enum pk_project_format format = pk_project_format_of(destination);
    const char *const path = destination->path;
    if (format == PK_PROJECT_HTML && !is_page(path))
        return pk_site_write(project, path, destination->threads);
    if (pk_is_binary_or_profile(path))
        return pk_refuse_to_replace(path, &path, 1);
    for (size_t i = 0; i < project->files.count; i++)
        PK_TRY(pk_refuse_to_replace(path, &project->files.items[i].path, 1));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, path));
    if (format == PK_PROJECT_LCOV)
        PK_TRY(pk_project_write_lcov(project, &output.writer));
    else if (format == PK_PROJECT_JSON)
        PK_TRY(pk_project_write_json(project, &output.writer));
    else if (format == PK_PROJECT_COBERTURA)
        PK_TRY(pk_project_write_cobertura(project, &output.writer));
    else if (format == PK_PROJECT_HTML)
        PK_TRY(pk_site_write_page(project, &output.writer));
    else
        pk_project_write_table(project, destination->style, &output.writer);
    return pk_output_commit(&output);
}
