#include "base/cursor.h"

struct pk_error *pk_error_damaged(struct pk_place place, const char *format, ...) {
    va_list args;
    va_start(args, format);
    struct pk_error *const error = pk_error_newv(
        PK_ERROR_MALFORMED, place,
        "the writer may have been killed or the copy cut short; produce the file again", format,
        args);
    va_end(args);
    return error;
}
