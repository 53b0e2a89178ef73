#include "coverage/mapping/sections.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/zlib.h"
#include "coverage/mapping/path.h"
#include "coverage/mapping/record.h"
#include "symbol/guid.h"
#include "wire/raw_layout.h"

/* A header stores its version less one. */
enum { OLDEST_VERSION = 4, NEWEST_VERSION = 7 };

/* The last entry of a section may lack its padding. */
static void skip_padding(struct pk_cursor *section, const uint8_t *start) {
    section->next +=
        pk_min(pk_padding_to_8((uint64_t)(section->next - start)), pk_cursor_left(section));
}

static struct pk_error *add_files(const struct pk_cov_section_reader *reader, struct pk_cursor list,
                                  uint64_t count, uint64_t version, struct pk_place place) {
    struct pk_cov_mapping *const mapping = reader->mapping;
    PK_CLEANUP(pk_arena_deinit) struct pk_arena scratch = {0};
    struct pk_str folder = pk_str_of(reader->compilation_dir ? reader->compilation_dir : "");
    for (uint64_t i = 0; i < count; i++) {
        const struct pk_str stored = pk_bytes_as_str(pk_read_bytes(&list, pk_read_uleb128(&list)));
        if (list.failed)
            return pk_error_damaged(place, "a unit has fewer than its %" PRIu64 " file names",
                                    count);
        struct pk_str path = stored;
        if (version >= PK_COV_FIRST_WITH_COMPILATION_DIR && i > 0 && !pk_path_is_absolute(stored))
            PK_TRY(pk_path_join(&scratch, folder, stored, &path));
        uint32_t number;
        PK_TRY(pk_intern(&mapping->paths, path, &number));
        path = mapping->paths.strings.items[number];
        if (i == 0 && !folder.size)
            folder = path;
        PK_TRY(pk_vector_push(&mapping->files, path));
    }
    return NULL;
}

static struct pk_error *read_files(const struct pk_cov_section_reader *reader,
                                   struct pk_cursor encoded, uint64_t version) {
    const struct pk_place place = pk_cursor_place(&encoded);
    const uint64_t count = pk_read_uleb128(&encoded);
    const uint64_t size = pk_read_uleb128(&encoded);
    const struct pk_bytes compressed = pk_read_bytes(&encoded, pk_read_uleb128(&encoded));
    PK_TRY(pk_cursor_check(&encoded, "a unit's file names"));
    if (!compressed.size)
        return add_files(reader, encoded, count, version, place);
    if (!pk_zlib_size_is_possible(compressed.size, size))
        return pk_error_damaged(place, "%zu bytes of file names cannot inflate to %" PRIu64,
                                compressed.size, size);
    PK_AUTO_FREE uint8_t *plain = NULL;
    PK_TRY(pk_allocate(&plain, size));
    PK_TRY(pk_zlib_inflate(compressed, plain, size, place));
    return add_files(reader, pk_cursor_over(encoded.path, (struct pk_bytes){plain, size}), count,
                     version, place);
}

static struct pk_error *read_unit(struct pk_cov_section_reader *reader, struct pk_cursor *section) {
    struct pk_cov_mapping *const mapping = reader->mapping;
    const struct pk_place place = pk_cursor_place(section);
    const uint32_t inline_records = pk_read_u32(section), names_size = pk_read_u32(section);
    const uint32_t inline_size = pk_read_u32(section);
    const uint64_t version = (uint64_t)pk_read_u32(section) + 1;
    PK_TRY(pk_cursor_check(section, "a unit's header"));
    if (version < OLDEST_VERSION || version > NEWEST_VERSION)
        return pk_error_new(PK_ERROR_UNSUPPORTED, place,
                            version < OLDEST_VERSION
                                ? "build with clang 11 or later, or use that compiler's llvm-cov"
                                : "use a newer profkit, or that compiler's llvm-cov",
                            "coverage mapping version %" PRIu64 " is not supported, only %d to %d",
                            version, OLDEST_VERSION, NEWEST_VERSION);
    if (inline_records || inline_size)
        return pk_error_damaged(place, "a unit's header holds function records");
    const struct pk_cursor encoded = pk_read_part(section, names_size);
    PK_TRY(pk_cursor_check(section, "a unit's file names"));

    const uint64_t md5 = pk_name_md5((struct pk_str){(const char *)encoded.next, names_size});
    if (pk_map_find(&reader->units, md5))
        return NULL;
    const size_t first_file = mapping->files.count;
    PK_TRY(read_files(reader, encoded, version));
    if (mapping->files.count >= PK_NONE)
        return pk_error_new(PK_ERROR_LIMIT, place, NULL, "the units list too many files");
    PK_TRY(pk_map_insert(&reader->units, md5, mapping->units.count));
    return pk_vector_push(&mapping->units,
                          (struct pk_cov_unit){(uint32_t)first_file,
                                               (uint32_t)(mapping->files.count - first_file),
                                               section->path, section->origin, (uint32_t)version});
}

struct pk_error *pk_cov_read_units(struct pk_cov_section_reader *reader, struct pk_cursor section) {
    for (const uint8_t *const start = section.next; pk_cursor_left(&section);) {
        PK_TRY(read_unit(reader, &section));
        skip_padding(&section, start);
    }
    return NULL;
}

static bool is_placeholder(const struct pk_cov_record *record) {
    return !record->hash && pk_cov_record_is_blank(record);
}

/* An inline function has a record from each unit that saw it, even if it went unused there. */
static struct pk_error *add_record(struct pk_cov_section_reader *reader,
                                   const struct pk_cov_record *record) {
    struct pk_cov_mapping *const mapping = reader->mapping;
    for (struct pk_lookup at = pk_index_lookup(&reader->records, record->md5);
         pk_lookup_next(&at);) {
        struct pk_cov_record *const earlier = &mapping->records.items[at.row];
        if (earlier->md5 != record->md5)
            continue;
        if (is_placeholder(earlier) && !is_placeholder(record))
            *earlier = *record;
        return NULL;
    }
    PK_TRY(pk_index_insert(&reader->records, record->md5, mapping->records.count));
    return pk_vector_push(&mapping->records, *record);
}

struct pk_error *pk_cov_read_records(struct pk_cov_section_reader *reader,
                                     struct pk_cursor section) {
    enum { USUAL_RECORD_SIZE = 64 };
    const size_t expected = pk_cursor_left(&section) / USUAL_RECORD_SIZE;
    PK_TRY(pk_index_reserve(&reader->records, expected));
    PK_TRY(pk_vector_reserve(&reader->mapping->records, expected));
    for (const uint8_t *const start = section.next; pk_cursor_left(&section);) {
        const struct pk_place place = pk_cursor_place(&section);
        struct pk_cov_record record;
        pk_prefetch_stream(section.next);
        record.md5 = pk_read_u64(&section);
        record.size = pk_read_u32(&section);
        record.hash = pk_read_u64(&section);
        const uint64_t *const unit = pk_map_find(&reader->units, pk_read_u64(&section));
        record.data = pk_read_bytes(&section, record.size).data;
        PK_TRY(pk_cursor_check(&section, "a function's coverage record"));
        if (!unit)
            return pk_error_damaged(place, "a function's coverage record belongs to no unit");
        record.unit = (uint32_t)*unit;
        PK_TRY(add_record(reader, &record));
        skip_padding(&section, start);
    }
    return NULL;
}

void pk_cov_section_reader_deinit(struct pk_cov_section_reader *reader) {
    pk_map_deinit(&reader->units);
    pk_index_deinit(&reader->records);
}
