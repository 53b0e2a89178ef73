/* What the start of a function's record tells, before its regions are decoded. */
#ifndef PK_COVERAGE_MAPPING_RECORD_H
#define PK_COVERAGE_MAPPING_RECORD_H

#include "coverage/mapping/mapping.h"

/* Indices into a mapping's `files`. */
struct pk_cov_file_list {
    uint32_t *items;
    size_t count, capacity;
};

/*
 * Replaces `files` with the file of each of the function's parts: its body, and each macro
 * expansion in it. There is at least one, and they may repeat. `cursor` is the record's.
 */
PK_NODISCARD struct pk_error *pk_cov_read_record_files(const struct pk_cov_unit *unit,
                                                       struct pk_cursor *cursor,
                                                       struct pk_cov_file_list *files);

PK_NODISCARD static inline struct pk_error *
pk_cov_record_files(const struct pk_cov_mapping *mapping, const struct pk_cov_record *record,
                    struct pk_cov_file_list *files) {
    struct pk_cursor cursor = pk_cov_record_cursor(mapping, record);
    return pk_cov_read_record_files(&mapping->units.items[record->unit], &cursor, files);
}

/* Whether it is one region without a counter, which is what clang writes for an unused function. */
bool pk_cov_record_is_blank(const struct pk_cov_record *record);

#endif
