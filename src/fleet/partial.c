#include "fleet/partial.h"

#include <inttypes.h>

static void write_entry(const struct pk_ledger_entry *entry, struct pk_writer *out) {
    const struct pk_str texts[] = {entry->recording, entry->host, entry->build, entry->program,
                                   entry->problem};
    for (size_t i = 0; i < PK_COUNT_OF(texts); i++)
        pk_write_sized_text(out, texts[i]);
    const uint64_t numbers[] = {entry->time, entry->samples, entry->state, entry->has_stacks,
                                entry->has_file_time};
    for (size_t i = 0; i < PK_COUNT_OF(numbers); i++)
        pk_write_uleb128(out, numbers[i]);
}

static struct pk_ledger_entry read_entry(struct pk_cursor *in) {
    struct pk_ledger_entry entry;
    entry.recording = pk_read_sized_text(in);
    entry.host = pk_read_sized_text(in);
    entry.build = pk_read_sized_text(in);
    entry.program = pk_read_sized_text(in);
    entry.problem = pk_read_sized_text(in);
    entry.time = pk_read_uleb128(in);
    entry.samples = pk_read_uleb128(in);
    const uint64_t state = pk_read_uleb128(in);
    entry.state = (enum pk_entry_state)pk_min(state, PK_ENTRY_EMPTY);
    entry.has_stacks = pk_read_uleb128(in);
    entry.has_file_time = pk_read_uleb128(in);
    /* A key names a file in debuginfod's cache. */
    for (size_t i = 0; i < entry.build.size; i++)
        if (!pk_parse_digits((struct pk_str){entry.build.data + i, 1}, 16, &(uint64_t){0}))
            pk_cursor_fail(in);
    if (state != entry.state)
        pk_cursor_fail(in);
    return entry;
}

struct pk_error *pk_partial_write(const struct pk_fleet_sum *sum, struct pk_writer *out) {
    pk_write_text(out, PK_PARTIAL_MARK);
    pk_write_uleb128(out, sum->half_life);
    pk_write_uleb128(out, sum->ledger.count);
    for (size_t i = 0; i < sum->ledger.count; i++)
        write_entry(&sum->ledger.items[i], out);
    for (size_t i = 0; i < sum->eras.count; i++) {
        const struct pk_era *const era = &sum->eras.items[i];
        PK_CLEANUP(pk_event_counts_deinit) struct pk_event_counts counts = {0};
        PK_TRY(pk_vector_append(&counts.traces, era->table.traces.items, era->table.traces.count));
        PK_TRY(pk_event_counts_sort(&counts));
        pk_write_sized_text(out, era->build);
        pk_write_uleb128(out, era->number);
        pk_write_traces(out, &counts);
    }
    return pk_seal(out);
}

struct pk_error *pk_partial_add(struct pk_fleet_sum *sum, struct pk_cursor in) {
    const uint64_t half_life = pk_read_uleb128(&in);
    if (half_life != sum->half_life)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(in.path),
                            "give every step the same --half-life",
                            "it was summed with a half-life of %" PRIu64 " seconds, not %" PRIu64,
                            half_life, sum->half_life);
    for (uint64_t left = pk_read_uleb128(&in); left; left--) {
        const struct pk_ledger_entry entry = read_entry(&in);
        PK_TRY(pk_cursor_check(&in, "the list of recordings"));
        PK_TRY(pk_fleet_sum_note(sum, entry));
    }
    while (pk_cursor_left(&in)) {
        const struct pk_str build = pk_read_sized_text(&in);
        const uint64_t era = pk_read_uleb128(&in);
        PK_CLEANUP(pk_event_counts_deinit) struct pk_event_counts counts = {0};
        PK_TRY(pk_read_traces(&in, &counts));
        PK_TRY(pk_fleet_sum_add_era(sum, build, era, counts.traces.items, counts.traces.count));
    }
    return pk_cursor_check(&in, "the sum");
}
