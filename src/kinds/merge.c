#include "api/erase.h"

#include <sys/stat.h>

#include "api/handle.h"

bool pk_profile_has_counts(const struct pk_profile *profile) {
    return pk_instr_has_counts(&profile->instr) || pk_sample_has_counts(&profile->sample) ||
           pk_bolt_has_counts(&profile->bolt);
}

struct pk_error *pk_refuse_to_erase(const char *path) {
    struct stat old;
    if (strcmp(path, "-") == 0 || stat(path, &old) != 0 || !S_ISREG(old.st_mode) || !old.st_size)
        return NULL;
    struct pk_profile *profile = NULL;
    struct pk_error *const error = pk_profile_open(path, NULL, &profile);
    if (error && !pk_is_fault_of_input(error))
        return error;
    /* What we cannot read may be a profile that others can. */
    const bool is_worthless = !error && !pk_profile_has_counts(profile);
    pk_error_free(error);
    pk_profile_free(profile);
    if (is_worthless)
        return NULL;
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path),
                        "check that the profiled program ran and was not killed; for an empty "
                        "profile, remove this file first",
                        "not replaced, because the inputs hold no counts");
}
