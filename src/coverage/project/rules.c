#include "coverage/project/rules.h"

#include <fnmatch.h>

#include "coverage/mapping/path.h"

static struct pk_str without_last_slashes(struct pk_str path) {
    while (path.size && path.data[path.size - 1] == '/')
        path.size--;
    return path;
}

bool pk_path_below(struct pk_str folder, struct pk_str path, struct pk_str *rest) {
    folder = without_last_slashes(folder);
    if (path.size <= folder.size || path.data[folder.size] != '/' ||
        !pk_str_equal(folder, (struct pk_str){path.data, folder.size}))
        return false;
    if (rest)
        *rest = pk_str_skip(path, folder.size + 1);
    return true;
}

struct pk_error *pk_check_remaps(struct pk_texts remaps) {
    for (size_t i = 0; i < remaps.count; i++)
        if (remaps.items[i][0] == '=' || !strchr(remaps.items[i], '='))
            return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "write FROM=TO, such as /build/src=.",
                                "'%s' does not say what to remap", remaps.items[i]);
    return NULL;
}

struct pk_error *pk_remap_path(struct pk_texts remaps, bool *is_used, struct pk_arena *arena,
                               struct pk_str *path) {
    size_t chosen = remaps.count, longest = 0;
    struct pk_str folder = {0}, way = {0};
    for (size_t i = 0; i < remaps.count; i++) {
        struct pk_str from, to, rest = *path;
        pk_str_split(pk_str_of(remaps.items[i]), '=', &from, &to);
        if (pk_str_equal(without_last_slashes(from), *path))
            rest.size = 0;
        else if (pk_str_is(without_last_slashes(from), ".") ? pk_path_is_absolute(*path)
                                                            : !pk_path_below(from, *path, &rest))
            continue;
        if (from.size >= longest) {
            chosen = i;
            longest = from.size;
            folder = to;
            way = rest;
        }
    }
    if (chosen == remaps.count)
        return NULL;
    is_used[chosen] = true;
    return pk_path_join(arena, folder, way, path);
}

#define FOUR_DIGITS "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define CARGO_HASH FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS

bool pk_is_foreign_path(const char *path) {
    /* Versions and hashes tell these from a project's own folders. Cargo's home has any name. */
    static const char *const folders[] = {
        "/usr/include",
        "/usr/local/include",
        "/usr/lib",
        "*/lib/clang/[0-9]*",
        "*/lib64/clang/[0-9]*",
        "*/include/c++/[0-9]*",
        "*/include/c++/v[0-9]",
        "/rustc",
        "/usr/src/rustc-*",
        "*/lib/rustlib",
        "/usr/share/cargo/registry",
        "*/registry/src/*-" CARGO_HASH,
        "*/git/checkouts/*-" CARGO_HASH,
        "*/CMakeFiles/[0-9]*.*",
        "*/share/cmake*/Modules",
        "*/meson-private",
    };
    for (size_t i = 0; i < PK_COUNT_OF(folders); i++)
        if (fnmatch(folders[i], path, FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

struct pk_path_pattern {
    const char *given;
    const char *text; /* Without a leading ./ or a trailing slash. */
    bool is_anchored; /* It has a slash before its end, so it must match from the start. */
    bool includes;
    bool is_used;
};

static struct pk_error *add_patterns(struct pk_path_filter *filter, struct pk_texts texts,
                                     bool includes) {
    for (size_t i = 0; i < texts.count; i++) {
        struct pk_str text;
        const struct pk_str given = pk_str_of(texts.items[i]);
        PK_TRY(pk_path_join(&filter->arena, (struct pk_str){0}, given, &text));
        const bool is_anchored = strchr(text.data, '/') || pk_str_starts_with(given, "./");
        /* What is left of `.` is empty, and stands for all that lies below the root. */
        PK_TRY(pk_vector_push(&filter->patterns,
                              (struct pk_path_pattern){given.data, text.size ? text.data : "[!/]*",
                                                       is_anchored || !text.size, includes}));
    }
    return NULL;
}

struct pk_error *pk_path_filter_init(struct pk_path_filter *filter, struct pk_texts includes,
                                     struct pk_texts excludes) {
    filter->has_includes = includes.count > 0;
    PK_TRY(add_patterns(filter, includes, true));
    return add_patterns(filter, excludes, false);
}

static bool matches(const struct pk_path_pattern *pattern, const char *path, const char *name) {
    if (pattern->text[0] == '/')
        return strcmp(pattern->text, "/") == 0 ||
               fnmatch(pattern->text, path, FNM_LEADING_DIR) == 0;
    /* The folders that a leading star stands for may be none. */
    const size_t stars = strspn(pattern->text, "*");
    const bool floats = stars && pattern->text[stars] == '/';
    const char *const text = floats ? pattern->text + stars + 1 : pattern->text;
    const int flags = FNM_LEADING_DIR | (pattern->is_anchored ? 0 : FNM_PATHNAME);
    for (const char *rest = name; fnmatch(text, rest, flags) != 0; rest++) {
        rest = strchr(rest, '/');
        if (!rest || (pattern->is_anchored && !floats))
            return false;
    }
    return true;
}

bool pk_path_filter_keeps(struct pk_path_filter *filter, const char *path, const char *name,
                          bool is_foreign) {
    bool is_included = !filter->has_includes && !is_foreign, is_excluded = false;
    for (size_t i = 0; i < filter->patterns.count; i++) {
        struct pk_path_pattern *const pattern = &filter->patterns.items[i];
        if (!matches(pattern, path, name) ||
            (pattern->includes && is_foreign && pattern->text[0] != '/'))
            continue;
        pattern->is_used = true;
        is_included |= pattern->includes;
        is_excluded |= !pattern->includes;
    }
    return is_included && !is_excluded;
}

void pk_path_filter_warn_of_unused(const struct pk_path_filter *filter,
                                   const struct pk_reporter *reporter) {
    for (size_t i = 0; i < filter->patterns.count; i++) {
        const struct pk_path_pattern *const pattern = &filter->patterns.items[i];
        if (!pattern->is_used)
            pk_warn(reporter,
                    pk_error_new(PK_ERROR_USAGE, PK_NOWHERE,
                                 "write a shell pattern for the names that the table "
                                 "shows, such as tests or 'src/*.pb.cc'",
                                 "--%s=%s matches no source file",
                                 pattern->includes ? "include" : "exclude", pattern->given));
    }
}

void pk_path_filter_deinit(struct pk_path_filter *filter) {
    pk_vector_deinit(&filter->patterns);
    pk_arena_deinit(&filter->arena);
}
