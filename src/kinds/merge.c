#include "kinds/merge.h"

#include <sys/stat.h>

static struct pk_error *holds_counts(const char *path, bool *has_counts) {
    const struct pk_input input = {path, 1, .is_never_mapped = true};
    const struct pk_format *format;
    PK_TRY(pk_input_format(&input, &format));
    /* What we cannot read may be a profile that others can. */
    *has_counts = format != &pk_empty_format;
    if (!format->kind)
        return NULL;
    PK_CLEANUP(pk_any_profile_deinit) struct pk_any_profile old = {0};
    PK_TRY(pk_any_profile_init(&old, format->kind));
    struct pk_error *const error = old.kind->read(&input, NULL, old.model);
    if (error && !pk_is_fault_of_input(error))
        return error;
    *has_counts = error || old.kind->has_counts(old.model);
    pk_error_free(error);
    return NULL;
}

struct pk_error *pk_refuse_to_erase(const char *path) {
    struct stat old;
    if (strcmp(path, "-") == 0 || stat(path, &old) != 0 || !S_ISREG(old.st_mode) || !old.st_size)
        return NULL;
    bool has_counts;
    PK_TRY(holds_counts(path, &has_counts));
    if (!has_counts)
        return NULL;
    return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(path),
                        "check that the profiled program ran and was not killed; for an empty "
                        "profile, remove this file first",
                        "not replaced, because the inputs hold no counts");
}

struct pk_error *pk_merge_to_file(const struct pk_kind *kind,
                                  const struct pk_merge_request *request,
                                  const struct pk_supplement_options *supplement, const char *path,
                                  struct pk_output *output) {
    PK_CLEANUP(pk_any_profile_deinit) struct pk_any_profile merged = {0};
    PK_TRY(pk_any_profile_init(&merged, kind));
    PK_TRY(kind->merge(request, merged.model));
    if (supplement)
        PK_TRY(pk_instr_supplement(merged.model, supplement, request->job.reporter));
    if (!kind->has_counts(merged.model))
        PK_TRY(pk_refuse_to_erase(path));
    if (kind->finish)
        PK_TRY(kind->finish(request, merged.model));
    PK_TRY(kind->write(request, merged.model, &output->writer));
    return pk_output_commit(output);
}
