/* The version, errors, and structures that carry their size. */
#include "api/handle.h"

#include "base/number.h"

#define SAME_NUMBER(name) ((int)PK_CAUSE_##name == (int)PK_ERROR_##name)
_Static_assert(SAME_NUMBER(NO_MEMORY) && SAME_NUMBER(SYSTEM) && SAME_NUMBER(MALFORMED) &&
                   SAME_NUMBER(UNSUPPORTED) && SAME_NUMBER(INCOMPATIBLE) && SAME_NUMBER(LIMIT) &&
                   SAME_NUMBER(USAGE),
               "the public causes are the internal codes");

const char *pk_version(void) { return PROFKIT_VERSION; }

enum pk_cause pk_error_cause(const struct pk_error *error) { return (enum pk_cause)error->code; }

const char *pk_error_message(const struct pk_error *error) { return error->message; }

const char *pk_error_remedy(const struct pk_error *error) { return error->remedy; }

struct pk_error *pk_copy_options(void *ours, size_t size, const void *theirs) {
    if (!theirs)
        return NULL;
    const size_t their_size = *(const size_t *)theirs;
    if (their_size < sizeof their_size)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "set .size = sizeof options",
                            "the options do not state their size");
    for (size_t i = size; i < their_size; i++)
        if (((const unsigned char *)theirs)[i])
            return pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, "use a later libprofkit",
                                "an option is set that release " PROFKIT_VERSION " does not know");
    memcpy(ours, theirs, pk_min(size, their_size));
    return NULL;
}

struct pk_error *pk_check_result_size(const void *theirs, const char *what) {
    return *(const size_t *)theirs >= sizeof(size_t)
               ? NULL
               : pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "set its .size to its sizeof",
                              "the %s does not state its size", what);
}

void pk_copy_result(void *theirs, const void *ours, size_t size) {
    const size_t their_size = *(const size_t *)theirs;
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, pk_min(size, their_size));
    *(size_t *)theirs = their_size;
}
