#include "coverage/site/site.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/number.h"
#include "base/output.h"
#include "base/parallel.h"
#include "coverage/outputs/outputs.h"
#include "web/shell.h"

#define PARTS_FOLDER "profkit-files"
#define PART_ENDING ".js"
enum { KEY_DIGITS = 16, PART_NAME_SIZE = sizeof PARTS_FOLDER "/" PART_ENDING + KEY_DIGITS };

static const uint8_t style[] = {
#include "site_style.inc"
};

static const uint8_t script[] = {
#include "site_script.inc"
};

/* A file's part is named by a hash of its content, so an old page never gets a new part. */
struct site {
    const struct pk_project *project;
    const char *folder;
    uint64_t *keys; /* By file. Null for a page that holds its parts. */
};

static void name_part(char name[PART_NAME_SIZE], uint64_t key) {
    snprintf(name, PART_NAME_SIZE, PARTS_FOLDER "/%016" PRIx64 PART_ENDING, key);
}

static struct pk_error *make_part(const struct pk_project_file *file, struct pk_writer *out) {
    PK_CLEANUP(pk_file_close) struct pk_file text = {0};
    struct pk_json json = {out};
    pk_json_begin_object(&json, NULL);
    if (file->state != PK_SOURCE_MISSING) {
        PK_TRY(pk_file_read(&text, file->path));
        pk_json_string(&json, "text", pk_bytes_as_str(text.bytes));
    }
    PK_TRY(pk_project_put_file_lists(file, &json));
    pk_json_end_object(&json);
    return pk_writer_flush(out);
}

static struct pk_error *write_page(const struct site *site, struct pk_writer *out) {
    const struct pk_project *const project = site->project;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer data = {0};
    struct pk_json json = {&data};
    pk_json_begin_object(&json, NULL);
    pk_project_put_heading(project, &json);
    pk_json_begin_array(&json, "files");
    for (size_t i = 0; i < project->files.count; i++) {
        char name[PART_NAME_SIZE];
        pk_json_begin_object(&json, NULL);
        pk_project_put_file_heading(&project->files.items[i], &json);
        if (site->keys) {
            name_part(name, site->keys[i]);
            pk_json_string(&json, "script", pk_str_of(name));
        }
        pk_json_end_object(&json);
    }
    pk_json_end_array(&json);
    pk_json_end_object(&json);
    PK_TRY(pk_writer_flush(&data));

    pk_web_begin(out, (struct pk_bytes){style, sizeof style},
                 site->keys ? PK_WEB_NEARBY_SCRIPTS : PK_WEB_ALONE);
    pk_web_data(out, "data", pk_writer_bytes(&data));
    for (size_t i = 0; !site->keys && i < project->files.count; i++) {
        char id[sizeof "part-18446744073709551615"];
        snprintf(id, sizeof id, "part-%zu", i);
        data.size = 0;
        PK_TRY(make_part(&project->files.items[i], &data));
        pk_web_data(out, id, pk_writer_bytes(&data));
    }
    pk_web_end(out, (struct pk_bytes){script, sizeof script});
    return NULL;
}

struct pk_error *pk_site_write_page(const struct pk_project *project, struct pk_writer *out) {
    return write_page(&(const struct site){project}, out);
}

static struct pk_error *path_in(const struct site *site, const char *name, char **path) {
    if (asprintf(path, "%s/%s", site->folder, name) >= 0)
        return NULL;
    *path = NULL;
    return pk_error_no_memory();
}

static struct pk_error *write_part(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct site *const site = context;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer part = {0};
    PK_TRY(make_part(&site->project->files.items[task], &part));
    site->keys[task] = pk_hash_bytes(part.data, part.size);
    char name[PART_NAME_SIZE];
    name_part(name, site->keys[task]);
    PK_AUTO_FREE char *path = NULL;
    PK_TRY(path_in(site, name, &path));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, path));
    /* The mark makes it UTF-8, whatever a server says. */
    pk_write_text(&output.writer, "\xef\xbb\xbf"
                                  "document.currentScript.coverage = ");
    pk_write(&output.writer, part.data, part.size);
    return pk_output_commit(&output);
}

/* They hold source text, perhaps of files that are now excluded. */
static struct pk_error *remove_old_parts(const struct site *site, const char *parts) {
    PK_CLEANUP(pk_map_deinit) struct pk_map keys = {0};
    for (size_t i = 0; i < site->project->files.count; i++)
        PK_TRY(pk_map_add(&keys, site->keys[i], 1));
    DIR *const listing = opendir(parts);
    if (!listing)
        return pk_error_system(errno, parts, "list");
    struct pk_error *error = NULL;
    for (const struct dirent *entry; !error && (entry = readdir(listing));) {
        const struct pk_str name = pk_str_of(entry->d_name);
        uint64_t key;
        if (name.size > KEY_DIGITS && pk_str_is(pk_str_skip(name, KEY_DIGITS), PART_ENDING) &&
            pk_parse_digits((struct pk_str){name.data, KEY_DIGITS}, 16, &key) &&
            !pk_map_find(&keys, key) && unlinkat(dirfd(listing), name.data, 0) != 0)
            error = pk_error_system(errno, parts, "remove an old file from");
    }
    closedir(listing);
    return error;
}

static struct pk_error *make_folders(char *path) {
    for (char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        const char last = *end;
        *end = '\0';
        struct pk_error *const error = access(path, F_OK) == 0 || mkdir(path, ACCESSPERMS) == 0
                                           ? NULL
                                           : pk_error_system(errno, path, "create");
        *end = last;
        PK_TRY(error);
    }
    return NULL;
}

struct pk_error *pk_site_write(const struct pk_project *project, const char *folder,
                               uint64_t threads) {
    PK_AUTO_FREE uint64_t *keys = NULL;
    PK_AUTO_FREE char *parts = NULL;
    PK_AUTO_FREE char *index = NULL;
    PK_TRY(pk_allocate(&keys, project->files.count));
    struct site site = {project, folder, keys};
    PK_TRY(path_in(&site, PARTS_FOLDER, &parts));
    PK_TRY(path_in(&site, "index.html", &index));
    if (access(index, F_OK) == 0 && access(parts, F_OK) != 0)
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(index), "remove it, or name another folder",
                            "this page is not from profkit cov, and would be replaced");
    PK_TRY(make_folders(parts));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, index));
    PK_TRY(pk_parallel_for(threads, project->files.count, write_part, &site));
    PK_TRY(write_page(&site, &output.writer));
    PK_TRY(pk_output_commit(&output));
    return remove_old_parts(&site, parts);
}
