#include "profile/remap.h"

#include "base/lines.h"

struct pk_error *pk_remap_parse(struct pk_remap *remap, const char *path, struct pk_bytes bytes) {
    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, path, bytes));
    for (struct pk_str line; pk_lines_next_content(&lines, &line);) {
        const struct pk_str old_name = pk_str_take_word(&line);
        struct pk_str new_name = pk_str_take_word(&line);
        if (!new_name.size || line.size)
            return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lines),
                                "write one pair on each line: old_symbol new_symbol",
                                "unexpected line in remapping file");
        uint32_t number;
        PK_TRY(pk_intern(&remap->old_names, old_name, &number));
        if (number == remap->new_names.count) {
            PK_TRY(pk_arena_copy(&remap->old_names.arena, new_name, &new_name));
            PK_TRY(pk_vector_push(&remap->new_names, new_name));
        } else if (!pk_str_equal(remap->new_names.items[number], new_name)) {
            return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lines),
                                "keep one of the two lines", "%.*s is already renamed to %.*s",
                                PK_STR_ARG(old_name), PK_STR_ARG(remap->new_names.items[number]));
        }
    }
    return NULL;
}

struct pk_str pk_remap_name(const struct pk_remap *remap, struct pk_str name) {
    if (!pk_remap_is_set(remap))
        return name;
    const uint32_t number = pk_interner_find(&remap->old_names, name);
    return number == PK_NONE ? name : remap->new_names.items[number];
}

void pk_remap_deinit(struct pk_remap *remap) {
    pk_interner_deinit(&remap->old_names);
    pk_vector_deinit(&remap->new_names);
}
