#include "api/handle.h"

#include "instr/kind.h"
#include "order/ordering.h"

struct pk_error *pk_profile_order(const struct pk_profile *profile, const struct pk_binary *binary,
                                  const struct pk_layout_options *options, char **text) {
    struct pk_layout_options ours = {0};
    PK_TRY(pk_copy_options(&ours, sizeof ours, options));
    if (profile->any.kind != &pk_instr_kind)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(profile->name),
                            "build with -fprofile-generate -mllvm -pgo-temporal-instrumentation",
                            "%s profiles have no temporal traces", profile->any.kind->name);
    struct pk_order_job job = {
        .profile = profile->any.model,
        .profile_path = profile->name,
        .options = {.page_size = ours.page_size ? ours.page_size : PK_USUAL_PAGE_SIZE,
                    .threads = ours.threads},
        .reporter = &(const struct pk_reporter){ours.warn, NULL, ours.warn_context},
    };
    PK_TRY(pk_binary_path(binary, &job.binary));
    PK_CLEANUP(pk_ordering_deinit) struct pk_ordering ordering = {0};
    PK_TRY(pk_make_ordering(&job, &ordering));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    PK_TRY(pk_ordering_write(&ordering, &out));
    pk_write_char(&out, 0);
    PK_TRY(pk_writer_flush(&out));
    *text = (char *)PK_TAKE(out.data);
    return NULL;
}
