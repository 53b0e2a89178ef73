/* What lies between the mark and the checksum of a partial sum, and of an entry in the cache. */
#include "fleet/cache.h"
#include "fleet/partial.h"
#include "fleet/table.h"
#include "fuzz.h"

static struct pk_error *summarize(struct pk_cursor in) {
    PK_CLEANUP(pk_fleet_sum_deinit) struct pk_fleet_sum sum = {.half_life = 100};
    PK_TRY(pk_partial_add(&sum, in));
    PK_TRY(pk_fleet_sum_settle(&sum));
    PK_CLEANUP(pk_fleet_summary_deinit) struct pk_fleet_summary summary = {&sum};
    PK_TRY(pk_summary_list_builds(&summary));
    for (size_t i = 0; i < summary.builds.count; i++) {
        summary.builds.items[i].file = "binary";
        PK_CLEANUP(pk_event_counts_deinit) struct pk_event_counts counts = {0};
        PK_TRY(pk_fleet_sum_faded(&sum, summary.builds.items[i].key, &counts));
    }
    PK_TRY(pk_summary_complete(&summary, &(struct pk_fleet_job){0}));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer out = {0};
    pk_fleet_write_table(&summary, &out);
    pk_fleet_write_json(&summary, &out);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct pk_cursor in = pk_cursor_over("fuzz", (struct pk_bytes){data, size});
    pk_error_free(summarize(in));
    PK_CLEANUP(pk_counted_deinit) struct pk_counted_recording counted = {0};
    pk_error_free(pk_cache_read_counts(&in, &counted));
    return 0;
}
