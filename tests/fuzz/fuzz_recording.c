/* perf.data, the text of perf script, and the loads that perf report -D prints. */
#include "events/counts.h"
#include "events/hex.h"
#include "fuzz.h"
#include "gen/count/vtables.h"

static void check_hex(const char *text, size_t size) {
    uint64_t fast, portable;
    if (pk_scan_hex(text, size, &fast) != pk_scan_hex_portably(text, size, &portable) ||
        fast != portable)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct pk_bytes bytes = {data, size};
    for (size_t i = 0; i < pk_min(size, 256); i++)
        check_hex((const char *)data + i, size - i);

    struct pk_code_segment segments[] = {{0, 0x4000, 0x1000}, {0x4000, 0x1000, 0x8000}};
    const struct pk_event_target target = {.path = "program",
                                           .segments = {segments, PK_COUNT_OF(segments)},
                                           .is_fixed = size % 2,
                                           .is_kernel = size % 16 == 15};
    const struct pk_event_request request = {&target, .threads = 1};
    PK_CLEANUP(pk_recording_close) struct pk_recording recording = {0};
    PK_CLEANUP(pk_event_counts_deinit) struct pk_event_counts counts = {0};
    struct pk_error *const error = pk_recording_open_bytes(&recording, "fuzz", bytes);
    pk_error_free(error ? error : pk_count_events(&recording, &request, &counts));

    struct pk_symbol vtable = {pk_str_of("_ZTV1A"), .address = 0x9000, .size = 32, .section = 1};
    PK_CLEANUP(pk_tally_deinit) struct pk_tally tally = {0};
    pk_error_free(pk_read_vtable_loads("fuzz", bytes, &(struct pk_mappings){&request},
                                       &(struct pk_symbols){&vtable, 1}, &tally));
    return 0;
}
