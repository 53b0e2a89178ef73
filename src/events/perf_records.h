/*
 * The records of a perf.data file, one after another (docs/formats/perf.md). Compressed records
 * are opened, and the payloads that follow some records are skipped.
 */
#ifndef PK_EVENTS_PERF_RECORDS_H
#define PK_EVENTS_PERF_RECORDS_H

#include <zstd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/vector.h"

struct pk_perf_record {
    uint32_t type;
    uint16_t misc;
    struct pk_cursor body; /* If inflated, it holds only until the next record is read. */
    bool was_inflated;
    uint64_t offset; /* In the file: of the record, or of the compressed one that ends it. */
};

/* Set `file` and `in` in a zeroed one. */
struct pk_perf_records {
    const struct pk_file *file;
    struct pk_cursor in; /* Has failed if the last record is cut short. */
    const uint8_t *released;

    ZSTD_DStream *zstd;
    ZSTD_inBuffer compressed;
    uint64_t compressed_offset;
    bool may_have_output;
    PK_VECTOR(uint8_t) inflated;
    size_t inflated_used;
};

static inline bool pk_is_perf_data(struct pk_bytes start) {
    const struct pk_str text = pk_bytes_as_str(start);
    return pk_str_starts_with(text, "PERFILE2") || pk_str_starts_with(text, "2ELIFREP");
}

/* For a file that goes on with `rest`, where it should end. */
PK_NODISCARD struct pk_error *pk_error_past_recording(const struct pk_cursor *rest);

/* `record->type` is zero at the end. */
PK_NODISCARD struct pk_error *pk_perf_records_next(struct pk_perf_records *records,
                                                   struct pk_perf_record *record);

/* Says that the records so far will not be read again soon. */
void pk_perf_records_release(struct pk_perf_records *records);

void pk_perf_records_deinit(struct pk_perf_records *records);

#endif
