#include "coverage/mapping/record.h"

#include <inttypes.h>

struct pk_error *pk_cov_read_record_files(const struct pk_cov_unit *unit, struct pk_cursor *cursor,
                                          struct pk_cov_file_list *files) {
    const struct pk_place place = pk_cursor_place(cursor);
    const uint64_t count = pk_read_uleb128(cursor);
    files->count = 0;
    if (!count || !pk_cursor_has(cursor, count, 1))
        return pk_error_damaged(place, "a function cannot have %" PRIu64 " files", count);
    PK_TRY(pk_vector_reserve(files, count));
    for (size_t i = 0; i < count; i++) {
        const uint64_t index = pk_read_uleb128(cursor);
        if (index >= unit->file_count)
            return pk_error_damaged(place,
                                    "a function names file %" PRIu64 " of a unit that has %" PRIu32,
                                    index, unit->file_count);
        files->items[i] = unit->first_file + (uint32_t)index;
    }
    files->count = count;
    return pk_cursor_check(cursor, "a function's files");
}

bool pk_cov_record_is_blank(const struct pk_cov_record *record) {
    struct pk_cursor cursor = pk_cursor_over(NULL, (struct pk_bytes){record->data, record->size});
    const uint64_t file_count = pk_read_uleb128(&cursor);
    pk_read_uleb128(&cursor);
    const uint64_t expression_count = pk_read_uleb128(&cursor);
    const uint64_t region_count = pk_read_uleb128(&cursor);
    const uint64_t counter = pk_read_uleb128(&cursor);
    return file_count == 1 && !expression_count && region_count == 1 && !counter && !cursor.failed;
}
