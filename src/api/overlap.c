#include "api/handle.h"

struct pk_error *pk_profile_overlap(const struct pk_profile *base, const struct pk_profile *test,
                                    const struct pk_compare_options *options, double *overlap) {
    struct pk_compare_options ours = {0};
    PK_TRY(pk_copy_options(&ours, sizeof ours, options));
    if (base->any.kind != test->any.kind)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(test->name),
                            "compare profiles of one kind",
                            "%s profiles cannot be compared with %s ones", test->any.kind->name,
                            base->any.kind->name);
    if (!base->functions.count || !test->functions.count) {
        *overlap = 0;
        return NULL;
    }
    PK_CLEANUP(pk_writer_deinit) struct pk_writer base_buffer = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer test_buffer = {0};
    struct pk_input inputs[2];
    PK_TRY(pk_profile_as_input(base, &base_buffer, &inputs[0]));
    PK_TRY(pk_profile_as_input(test, &test_buffer, &inputs[1]));
    const struct pk_reporter reporter = {ours.warn, NULL, ours.warn_context};
    return base->any.kind->measure_overlap(inputs, &reporter, overlap);
}
