#include "events/perf_records.h"

enum { TRACING_DATA = 66, AUXTRACE = 71, COMPRESSED = 81, COMPRESSED_PADDED = 83 };
enum { HEADER_SIZE = 8, INFLATED_SIZE = 256 << 10 };

struct pk_error *pk_error_past_recording(const struct pk_cursor *rest) {
    return pk_error_new(PK_ERROR_MALFORMED, pk_cursor_place(rest),
                        "recordings cannot be joined with cat: give each its own --perfdata",
                        "%s follows the end of the recording",
                        pk_is_perf_data((struct pk_bytes){rest->next, pk_cursor_left(rest)})
                            ? "another recording"
                            : "other data");
}

/* Leaves `in` failed if the record does not fit. */
static struct pk_error *take_record(struct pk_cursor *in, struct pk_perf_record *record) {
    record->type = pk_read_u32(in);
    record->misc = pk_read_u16(in);
    const uint16_t size = pk_read_u16(in);
    if (!in->failed && (size < HEADER_SIZE || !record->type))
        return pk_error_damaged(pk_at_byte(in->path, record->offset),
                                "a record has type %u and size %u", record->type, size);
    record->body = pk_read_part(in, (uint64_t)size - HEADER_SIZE);
    return NULL;
}

/* One zstd stream runs through all the compressed records, and records straddle them. */
static struct pk_error *inflate_more(struct pk_perf_records *records) {
    const size_t kept = records->inflated.count - records->inflated_used;
    memmove(records->inflated.items, records->inflated.items + records->inflated_used, kept);
    ZSTD_outBuffer out = {records->inflated.items, INFLATED_SIZE, kept};
    const size_t status = ZSTD_decompressStream(records->zstd, &out, &records->compressed);
    if (ZSTD_isError(status))
        return pk_error_damaged(pk_at_byte(records->in.path, records->compressed_offset),
                                "cannot decompress a record: %s", ZSTD_getErrorName(status));
    records->inflated.count = out.pos;
    records->inflated_used = 0;
    records->may_have_output =
        out.pos == out.size || records->compressed.pos < records->compressed.size;
    return NULL;
}

static struct pk_error *next_inflated(struct pk_perf_records *records,
                                      struct pk_perf_record *record) {
    for (;;) {
        struct pk_cursor in = pk_cursor_over(
            records->in.path, (struct pk_bytes){records->inflated.items + records->inflated_used,
                                                records->inflated.count - records->inflated_used});
        in.swap = records->in.swap;
        record->offset = records->compressed_offset;
        PK_TRY(take_record(&in, record));
        record->was_inflated = !in.failed;
        if (record->was_inflated)
            records->inflated_used += pk_cursor_offset(&in);
        if (record->was_inflated || !records->may_have_output)
            return NULL;
        PK_TRY(inflate_more(records));
    }
}

static struct pk_error *start_inflating(struct pk_perf_records *records,
                                        struct pk_perf_record *record) {
    if (!records->zstd) {
        PK_TRY(pk_vector_reserve(&records->inflated, INFLATED_SIZE));
        if (!(records->zstd = ZSTD_createDStream()))
            return pk_error_no_memory();
    }
    const uint64_t size = record->type == COMPRESSED_PADDED ? pk_read_u64(&record->body)
                                                            : pk_cursor_left(&record->body);
    const struct pk_bytes bytes = pk_read_bytes(&record->body, size);
    records->compressed = (ZSTD_inBuffer){bytes.data, bytes.size, 0};
    records->compressed_offset = record->offset;
    records->may_have_output = true;
    return pk_cursor_check(&record->body, "a compressed record");
}

struct pk_error *pk_perf_records_next(struct pk_perf_records *records,
                                      struct pk_perf_record *record) {
    struct pk_cursor *const in = &records->in;
    for (record->was_inflated = false;;) {
        if (records->zstd)
            PK_TRY(next_inflated(records, record));
        if (record->was_inflated)
            return NULL;
        if (!pk_cursor_left(in))
            break;
        record->offset = pk_cursor_offset(in);
        if (pk_is_perf_data((struct pk_bytes){in->next, pk_cursor_left(in)}))
            return pk_error_past_recording(in);
        PK_TRY(take_record(in, record));
        if (in->failed)
            break;
        if (record->type == AUXTRACE)
            return pk_error_new(
                PK_ERROR_UNSUPPORTED, pk_at_byte(in->path, record->offset),
                "turn it into samples first, with perf inject --itrace=i100usl --strip",
                "its hardware trace (Intel PT, Arm ETM or SPE) cannot be decoded");
        if (record->type == COMPRESSED || record->type == COMPRESSED_PADDED)
            PK_TRY(start_inflating(records, record));
        else if (record->type == TRACING_DATA)
            pk_read_array(in, ((uint64_t)pk_read_u32(&record->body) + 7) / 8, 8);
        else
            return NULL;
    }
    if (records->inflated_used < records->inflated.count)
        pk_cursor_fail(in);
    record->type = 0;
    return NULL;
}

void pk_perf_records_release(struct pk_perf_records *records) {
    const uint8_t *const from = records->released ? records->released : records->in.origin;
    pk_file_release(records->file, (struct pk_bytes){from, (size_t)(records->in.next - from)});
    records->released = records->in.next;
}

void pk_perf_records_deinit(struct pk_perf_records *records) {
    ZSTD_freeDStream(records->zstd);
    pk_vector_deinit(&records->inflated);
}
