/* Any dump, as the old or the new build. FUZZ_IR is the other one, and FUZZ_PROFILE its profile. */
#include <math.h>

#include "fuzz.h"
#include "match/job.h"
#include "memory_file.h"

static void match(const char *old_ir, const char *new_ir) {
    const struct pk_match_job job = {.profile = {getenv("FUZZ_PROFILE"), 1},
                                     .old_ir = old_ir,
                                     .new_ir = new_ir,
                                     .explained = "mix",
                                     .threads = 1};
    PK_CLEANUP(pk_match_result_deinit) struct pk_match_result result = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    struct pk_error *const error = pk_match(&job, &result);
    if (!error && !(fabs(pk_whole_share(result.report.shares) - 1) < 1e-6))
        abort();
    pk_error_free(error ? error : pk_match_write(&result, &out, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *const other = getenv("FUZZ_IR");
    if (!other || !getenv("FUZZ_PROFILE"))
        return 0;
    PK_CLEANUP(memory_file_close)
    struct memory_file file = memory_file_of((struct pk_bytes){data, size});
    match(size % 2 ? file.path : other, size % 2 ? other : file.path);
    return 0;
}
