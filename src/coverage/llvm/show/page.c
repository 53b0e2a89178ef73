#include "coverage/llvm/show/page.h"

#include <errno.h>
#include <sys/stat.h>

#include "coverage/mapping/path.h"

struct pk_error *pk_llvm_page_name(const struct pk_llvm_look *look, struct pk_str source,
                                   struct pk_arena *arena, struct pk_str *name) {
    const bool is_folder = !source.size || source.data[source.size - 1] == '/';
    struct pk_str rest, component;
    PK_TRY(pk_path_join(arena, (struct pk_str){0}, source, &rest));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer text = {0};
    pk_write_text(&text, "coverage");
    for (rest = pk_str_skip(rest, pk_path_is_absolute(rest)); rest.size;) {
        pk_str_split(rest, '/', &component, &rest);
        pk_write_char(&text, '/');
        /* A .. would lead out of the folder. gcov writes it like this too. */
        pk_write_str(&text, pk_str_is(component, "..") ? pk_str_of("^") : component);
    }
    if (is_folder)
        pk_write_text(&text, "/index");
    pk_write_format(&text, ".%s", look->style->extension);
    PK_TRY(pk_writer_flush(&text));
    return pk_arena_copy(arena, pk_bytes_as_str(pk_writer_bytes(&text)), name);
}

/* Makes each folder above the file that is not there. */
static struct pk_error *make_folders(char *path) {
    enum { FOLDER_MODE = 0777 };
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, FOLDER_MODE) != 0 && errno != EEXIST)
            return pk_error_system(errno, path, "create");
        *slash = '/';
    }
    return NULL;
}

struct pk_error *pk_llvm_open_page(struct pk_llvm_page *page, const struct pk_llvm_look *look,
                                   struct pk_str name) {
    char *const path = pk_arena_allocate(&page->arena, strlen(look->folder) + name.size + 2);
    if (!path)
        return pk_error_no_memory();
    *(char *)mempcpy(stpcpy(stpcpy(path, look->folder), "/"), name.data, name.size) = '\0';
    for (size_t i = 0; i < name.size; i++)
        page->depth += name.data[i] == '/';

    char *const last_slash = strrchr(path, '/');
    struct stat status;
    *last_slash = '\0';
    const bool has_folder = stat(path, &status) == 0;
    *last_slash = '/';
    if (!has_folder)
        PK_TRY(make_folders(path));
    return pk_output_open(&page->output, path);
}

struct pk_error *pk_llvm_open_source_page(struct pk_llvm_page *page,
                                          const struct pk_llvm_look *look, struct pk_str source) {
    struct pk_str name;
    PK_TRY(pk_llvm_page_name(look, source, &page->arena, &name));
    return pk_llvm_open_page(page, look, name);
}

void pk_llvm_page_close(struct pk_llvm_page *page) {
    pk_output_close(&page->output);
    pk_arena_deinit(&page->arena);
}
