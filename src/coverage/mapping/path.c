#include "coverage/mapping/path.h"

struct clean_path {
    char *text;
    size_t size;
    size_t floor; /* What `..` cannot remove: the root, or earlier ones. */
    bool is_absolute;
};

static void add_component(struct clean_path *path, struct pk_str name) {
    const bool is_parent = pk_str_is(name, "..");
    if (is_parent && path->size > path->floor) {
        const char *const slash = memrchr(path->text + path->floor, '/', path->size - path->floor);
        path->size = slash ? (size_t)(slash - path->text) : path->floor;
        return;
    }
    if (!name.size || pk_str_is(name, ".") || (is_parent && path->is_absolute))
        return;
    if (path->size > (size_t)path->is_absolute)
        path->text[path->size++] = '/';
    memcpy(path->text + path->size, name.data, name.size);
    path->size += name.size;
    if (is_parent)
        path->floor = path->size;
}

static void add_components(struct clean_path *path, struct pk_str rest) {
    for (struct pk_str name; rest.size;) {
        pk_str_split(rest, '/', &name, &rest);
        add_component(path, name);
    }
}

struct pk_error *pk_path_join(struct pk_arena *arena, struct pk_str folder, struct pk_str path,
                              struct pk_str *joined) {
    struct clean_path clean = {.text =
                                   pk_arena_allocate(arena, folder.size + path.size + sizeof "/"),
                               .is_absolute = pk_path_is_absolute(folder.size ? folder : path)};
    if (!clean.text)
        return pk_error_no_memory();
    if (clean.is_absolute)
        clean.text[clean.size++] = '/';
    clean.floor = clean.size;
    add_components(&clean, folder);
    add_components(&clean, path);
    clean.text[clean.size] = '\0';
    *joined = (struct pk_str){clean.text, clean.size};
    return NULL;
}
