#include "profile/kind.h"

static const struct pk_kind *kind_by_name(const char *path) {
    for (const struct pk_kind *const *kind = pk_kinds; *kind; kind++)
        for (size_t i = 0; i < PK_COUNT_OF((*kind)->extensions) && (*kind)->extensions[i]; i++)
            if (pk_has_extension(path, (*kind)->extensions[i]))
                return *kind;
    return NULL;
}

struct pk_error *pk_detect_kind(const struct pk_input *inputs, size_t count, const char *output,
                                const struct pk_kind **kind) {
    /* Any text may pass for a text profile, so look on for an input of a certain format. */
    enum { MOST_GUESSES = 8 };
    *kind = NULL;
    for (size_t i = 0, guesses = 0; i < count && guesses < MOST_GUESSES; i++) {
        const struct pk_format *format;
        PK_TRY(pk_input_format(&inputs[i], &format));
        if (!format->kind)
            continue;
        *kind = format->kind;
        if (!format->is_catch_all)
            return NULL;
        guesses++;
    }
    for (size_t i = 0; i <= count && !*kind; i++)
        *kind = kind_by_name(i < count ? inputs[i].path : output);
    if (!*kind)
        *kind = pk_kinds[0];
    return NULL;
}

struct pk_error *pk_any_profile_init(struct pk_any_profile *profile, const struct pk_kind *kind) {
    *profile = (struct pk_any_profile){kind, calloc(1, kind->model_size)};
    return profile->model ? NULL : pk_error_no_memory();
}

void pk_any_profile_deinit(struct pk_any_profile *profile) {
    if (profile->model)
        profile->kind->release(profile->model);
    free(profile->model);
}
