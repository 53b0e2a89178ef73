/* BOLT's pre-aggregated text. */
#include "fuzz.h"
#include "gen/bolt/aggregated.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const uint8_t build_id[] = {0xab, 0xcd};
    const struct pk_event_target target = {"program", .build_id = {build_id, sizeof build_id}};
    PK_CLEANUP(pk_event_counts_deinit) struct pk_event_counts counts = {0};
    PK_CLEANUP(pk_interner_deinit) struct pk_interner events = {0};
    pk_error_free(
        pk_bolt_read_aggregated("fuzz", (struct pk_bytes){data, size}, &target, &counts, &events));
    pk_bolt_looks_aggregated((struct pk_bytes){data, size});
    return 0;
}
