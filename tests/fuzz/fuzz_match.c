/* Any profile, between the two binaries that FUZZ_OLD_BINARY and FUZZ_NEW_BINARY name. */
#include <math.h>

#include "fuzz.h"
#include "match/job.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct pk_match_job job = {.profile = {"input", 1, {data, size}},
                                     .old_binary = size % 5 ? getenv("FUZZ_OLD_BINARY") : NULL,
                                     .new_binary = getenv("FUZZ_NEW_BINARY"),
                                     .format = (enum pk_match_format)(size % 4),
                                     .explained = "bar",
                                     .threads = 1};
    if (!size || !job.new_binary)
        return 0;
    PK_CLEANUP(pk_match_result_deinit) struct pk_match_result result = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    struct pk_error *const error = pk_match(&job, &result);
    if (!error && !(fabs(pk_whole_share(result.report.shares) - 1) < 1e-6))
        abort();
    pk_error_free(error ? error : pk_match_write(&result, &out, NULL));
    return 0;
}
