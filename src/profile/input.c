#include "profile/input.h"

#include <errno.h>

bool pk_has_extension(const char *path, const char *extension) {
    const char *const dot = path ? strrchr(path, '.') : NULL;
    return dot && strcmp(dot + 1, extension) == 0;
}

bool pk_input_is_set_aside(const struct pk_input *input) {
    return input->is_from_folder && pk_has_extension(input->path, "damaged");
}

struct pk_error *pk_input_open(const struct pk_input *input, struct pk_file *file) {
    if (pk_input_is_set_aside(input))
        return pk_error_new(PK_ERROR_MALFORMED, pk_in_file(input->path),
                            "remove it, or name it as an input to try to read it",
                            "a pool that the runtime set aside as damaged, skipped");
    if (!input->bytes.data)
        return (input->is_never_mapped ? pk_file_read : pk_file_open_to_scan)(file, input->path);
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

struct pk_error *pk_input_format(const struct pk_input *input, const struct pk_format **format) {
    PK_CLEANUP(pk_file_close) struct pk_file file = {0};
    struct pk_error *const error = pk_input_open(input, &file);
    *format = error ? &pk_unknown_format : pk_detect_format(file.bytes);
    if (error && !pk_is_fault_of_input(error))
        return error;
    pk_error_free(error);
    return NULL;
}
