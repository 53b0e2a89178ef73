#include "profile/input.h"

#include <errno.h>

static bool has_extension(const char *path, const char *extension) {
    const char *const dot = path ? strrchr(path, '.') : NULL;
    return dot && strcmp(dot + 1, extension) == 0;
}

bool pk_input_is_set_aside(const struct pk_input *input) {
    return input->is_from_folder && has_extension(input->path, "damaged");
}

struct pk_error *pk_input_open(const struct pk_input *input, struct pk_file *file) {
    if (pk_input_is_set_aside(input))
        return pk_error_new(PK_ERROR_MALFORMED, pk_in_file(input->path),
                            "remove it, or name it as an input to try to read it",
                            "a pool that the runtime set aside as damaged, skipped");
    if (!input->bytes.data)
        return (input->is_never_mapped ? pk_file_read : pk_file_open)(file, input->path);
    *file = (struct pk_file){.bytes = input->bytes};
    return NULL;
}

bool pk_is_fault_of_input(const struct pk_error *error) {
    if (error->code != PK_ERROR_SYSTEM)
        return error->code != PK_ERROR_NO_MEMORY && error->code != PK_ERROR_USAGE;
    static const int faults[] = {ENOENT, ENOTDIR, EISDIR, ELOOP, ENAMETOOLONG, EACCES, EPERM};
    for (size_t i = 0; i < PK_COUNT_OF(faults); i++)
        if (error->errno_value == faults[i])
            return true;
    return false;
}

struct pk_error *pk_input_format(const struct pk_input *input, enum pk_format *format) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    struct pk_error *const error = pk_input_open(input, &file);
    *format = error ? PK_FORMAT_UNKNOWN : pk_detect_format(file.bytes);
    if (error && !pk_is_fault_of_input(error))
        return error;
    pk_error_free(error);
    return NULL;
}

static enum pk_kind kind_by_name(const char *path) {
    if (has_extension(path, "fdata") || has_extension(path, "yaml"))
        return PK_KIND_BOLT;
    return has_extension(path, "afdo") ? PK_KIND_SAMPLE : PK_KIND_NONE;
}

struct pk_error *pk_detect_kind(const struct pk_input *inputs, size_t count, const char *output,
                                enum pk_kind *kind) {
    /* Stray text passes for an instrumented profile, so a surer input is given a chance. */
    enum { MOST_GUESSES = 8 };
    size_t guesses = 0;
    for (size_t i = 0; i < count && guesses < MOST_GUESSES; i++) {
        enum pk_format format;
        PK_TRY(pk_input_format(&inputs[i], &format));
        *kind = pk_format_kind(format);
        if (format == PK_FORMAT_INSTR_TEXT)
            guesses++;
        else if (*kind != PK_KIND_NONE)
            return NULL;
    }
    *kind = PK_KIND_NONE;
    for (size_t i = 0; !guesses && i <= count && *kind == PK_KIND_NONE; i++)
        *kind = kind_by_name(i < count ? inputs[i].path : output);
    if (*kind == PK_KIND_NONE)
        *kind = PK_KIND_INSTR;
    return NULL;
}
