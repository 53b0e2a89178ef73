/* The counts that gen --skip-symbolization writes. */
#include "fuzz.h"
#include "gen/count/unsymbolized.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { BASE = 0x1000 };
    PK_CLEANUP(pk_sample_deinit) struct pk_sample profile = {0};
    PK_CLEANUP(pk_tally_deinit) struct pk_tally tally = {0};
    PK_CLEANUP(pk_range_cutter_deinit) struct pk_range_cutter cutter = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    struct pk_error *error =
        pk_unsymbolized_read("fuzz", (struct pk_bytes){data, size}, BASE, &profile, &tally);
    if (!error)
        error = pk_cut_ranges(&cutter, tally.ranges);
    pk_error_free(error ? error : pk_unsymbolized_write(&tally, &profile, BASE, &out));
    return 0;
}
