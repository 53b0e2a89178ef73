#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct pk_error no_memory = {
    .code = PK_ERROR_NO_MEMORY,
    .message = "out of memory",
    .remedy = "use fewer threads or a machine with more memory",
};

struct pk_error *pk_error_no_memory(void) {
    /* Errors are never written to after they are made, and pk_error_free() knows this one. */
    return (struct pk_error *)(uintptr_t)&no_memory;
}

static int print_place(char *out, size_t capacity, struct pk_place place) {
    if (!place.path)
        return 0;
    if (place.unit == PK_PLACE_LINE)
        return snprintf(out, capacity, "%s:%" PRIu64 ": ", place.path, place.position);
    if (place.unit == PK_PLACE_BYTE)
        return snprintf(out, capacity, "%s: byte %" PRIu64 ": ", place.path, place.position);
    return snprintf(out, capacity, "%s: ", place.path);
}

/* Messages quote damaged input, whose bytes must not steer the terminal. */
static void blot_control_characters(char *text) {
    for (; *text; text++) {
        const unsigned char byte = (unsigned char)*text;
        if ((byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7f)
            *text = '?';
    }
}

struct pk_error *pk_error_newv(enum pk_error_code code, struct pk_place place, const char *remedy,
                               const char *format, va_list args) {
    va_list measured;
    va_copy(measured, args);
    const int cause_length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    const int place_length = print_place(NULL, 0, place);
    if (cause_length < 0 || place_length < 0)
        return pk_error_no_memory();

    const size_t message_size = (size_t)place_length + (size_t)cause_length + 1;
    const size_t remedy_size = remedy ? strlen(remedy) + 1 : 0;
    struct pk_error *const error = malloc(sizeof *error + message_size + remedy_size);
    if (!error)
        return pk_error_no_memory();

    char *const message = (char *)(error + 1);
    print_place(message, message_size, place);
    vsnprintf(message + place_length, (size_t)cause_length + 1, format, args);
    blot_control_characters(message);
    *error = (struct pk_error){
        .code = code,
        .message = message,
        .remedy = remedy ? memcpy(message + message_size, remedy, remedy_size) : NULL,
    };
    return error;
}

struct pk_error *pk_error_new(enum pk_error_code code, struct pk_place place, const char *remedy,
                              const char *format, ...) {
    va_list args;
    va_start(args, format);
    struct pk_error *const error = pk_error_newv(code, place, remedy, format, args);
    va_end(args);
    return error;
}

static const char *remedy_for(int errno_value) {
    switch (errno_value) {
    case ENOENT:
    case ENOTDIR:
        return "check the path";
    case EISDIR:
        return "name a file";
    case EACCES:
    case EPERM:
    case EROFS:
        return "check the permissions of the file and its directory";
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return "free some space, or write elsewhere";
    case EMFILE:
    case ENFILE:
        return "raise the limit on open files with `ulimit -n`, or use fewer threads";
    default:
        return NULL;
    }
}

struct pk_error *pk_error_system(int errno_value, const char *path, const char *action) {
    if (errno_value == ENOMEM)
        return pk_error_no_memory();
    char scratch[128];
    struct pk_error *const error =
        pk_error_new(PK_ERROR_SYSTEM, pk_in_file(path), remedy_for(errno_value), "cannot %s: %s",
                     action, strerror_r(errno_value, scratch, sizeof scratch));
    if (error != &no_memory)
        error->errno_value = errno_value;
    return error;
}

void pk_error_free(struct pk_error *error) {
    if (error != &no_memory)
        free(error);
}
