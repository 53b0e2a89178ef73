/*
 * Reads indexed profiles. The names' MD5s are taken as stored: a merge checks them, once for each
 * name instead of once for each file.
 */
#include <inttypes.h>

#include "base/number.h"
#include "base/parallel.h"
#include "instr/formats/formats.h"
#include "instr/formats/indexed/format.h"
#include "instr/memprof/section.h"
#include "instr/sections.h"
#include "instr/variant.h"

struct indexed_reader {
    const struct pk_instr_source *source;
    struct pk_cursor file;
    uint64_t header[PK_INDEXED_WORDS];
    uint32_t version;
    size_t end; /* Of the last section in the file, as far as it has been read. */
    struct pk_instr_profile *profile;
};

static struct pk_error *read_header(struct indexed_reader *reader, struct pk_cursor *cursor) {
    pk_read_u64(cursor);
    const struct pk_place place = pk_cursor_place(cursor);
    const uint64_t word = pk_read_u64(cursor);
    PK_TRY(pk_cursor_check(cursor, "the header"));
    reader->version = (uint32_t)(word & PK_VERSION_MASK);
    if (reader->version < PK_INDEXED_OLDEST || reader->version > PK_INDEXED_NEWEST)
        return pk_error_new(PK_ERROR_UNSUPPORTED, place,
                            "convert it with `llvm-profdata merge --text` of its own compiler",
                            "indexed version %" PRIu32 " is not supported, only %d to %d",
                            reader->version, PK_INDEXED_OLDEST, PK_INDEXED_NEWEST);
    PK_TRY(pk_variant_from_word(word, place, &reader->profile->variant));
    reader->header[PK_INDEXED_WORD_VERSION] = word;
    reader->profile->sources.indexed_versions = 1U << reader->version;

    for (unsigned i = PK_INDEXED_WORD_UNUSED; i < pk_indexed_header_words(reader->version); i++)
        reader->header[i] = pk_read_u64(cursor);
    PK_TRY(pk_cursor_check(cursor, "the header"));
    if (reader->header[PK_INDEXED_WORD_HASH_TYPE] != 0)
        return pk_error_damaged(pk_at_byte(cursor->path, PK_INDEXED_WORD_HASH_TYPE * UINT64_C(8)),
                                "unknown hash type");
    return NULL;
}

/* Summaries are worked out again on output. */
static struct pk_error *skip_summaries(const struct indexed_reader *reader,
                                       struct pk_cursor *cursor) {
    if (reader->version < PK_INDEXED_SUMMARY)
        return NULL;
    const int count = reader->profile->variant & PK_VARIANT_CONTEXT_SENSITIVE ? 2 : 1;
    for (int i = 0; i < count; i++) {
        const uint64_t fields = pk_read_u64(cursor), entries = pk_read_u64(cursor);
        pk_read_array(cursor, fields, sizeof(uint64_t));
        pk_read_array(cursor, entries, sizeof(struct pk_summary_entry));
    }
    return pk_cursor_check(cursor, "the summary");
}

static struct pk_cursor section_at(const struct indexed_reader *reader, enum pk_indexed_word word) {
    struct pk_cursor cursor = reader->file;
    if (reader->header[word] > pk_cursor_left(&cursor))
        cursor.next = cursor.end;
    pk_read_bytes(&cursor, reader->header[word]);
    return cursor;
}

static void note_end(struct indexed_reader *reader, const struct pk_cursor *cursor) {
    reader->end = pk_max(reader->end, pk_cursor_offset(cursor));
}

static struct pk_error *read_bitmap(const struct indexed_reader *reader, struct pk_cursor *data,
                                    struct pk_instr_record *record) {
    struct pk_instr_profile *const profile = reader->profile;
    const size_t stride = reader->version >= PK_INDEXED_UNIFORMITY ? 1 : 8;
    const uint64_t count = pk_read_u64(data);
    const struct pk_bytes stored = pk_read_array(data, count, stride);
    pk_read_bytes(data, pk_padding_to_8(stored.size));
    record->bitmap_size = (uint32_t)count;
    for (size_t offset = 0; offset < stored.size; offset += stride)
        PK_TRY(pk_vector_push(&profile->bitmaps, stored.data[offset]));

    const struct pk_place place = pk_cursor_place(data);
    if (reader->version >= PK_INDEXED_UNIFORMITY && pk_read_u64(data))
        return pk_error_new(PK_ERROR_UNSUPPORTED, place, "use llvm-profdata for GPU profiles",
                            "the profile holds uniformity bits, which are not supported");
    return NULL;
}

/* Most functions have no value sites: their block is a size of eight and no kinds. */
static bool skip_empty_value_block(struct pk_cursor *data) {
    struct pk_cursor ahead = *data;
    if (pk_read_u64(&ahead) != PK_VALUE_BLOCK_HEADER_SIZE)
        return false;
    data->next = ahead.next;
    return true;
}

static struct pk_error *read_record(const struct indexed_reader *reader, struct pk_cursor *data,
                                    struct pk_str name, uint64_t md5) {
    struct pk_instr_profile *const profile = reader->profile;
    const struct pk_place place = pk_cursor_place(data);
    struct pk_instr_record *record;
    PK_TRY(pk_instr_begin_record(profile, name, md5, pk_read_u64(data), &record));
    const uint64_t count =
        reader->version >= PK_INDEXED_COUNTER_COUNT ? pk_read_u64(data) : pk_cursor_left(data) / 8;
    const struct pk_bytes counters = pk_read_array(data, count, 8);
    PK_TRY(pk_cursor_check(data, "a function's counters"));
    if (!count)
        return pk_error_damaged(place, "%.*s has no counters", PK_STR_ARG(name));
    record->counter_count = (uint32_t)count;
    PK_TRY(pk_vector_append(&profile->counters, counters.data, count));
    for (size_t i = 0; PK_HOST_IS_BIG_ENDIAN && i < count; i++)
        profile->counters.items[record->first_counter + i] = pk_load_le64(counters.data + i * 8);

    if (reader->version >= PK_INDEXED_BITMAPS)
        PK_TRY(read_bitmap(reader, data, record));
    PK_TRY(pk_cursor_check(data, "a function's bitmap"));
    if (reader->version >= PK_INDEXED_VALUES && !skip_empty_value_block(data)) {
        struct pk_stored_block block;
        PK_TRY(pk_read_value_block(data, &block));
        for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
            record->site_counts[kind] = block.kinds[kind].site_count;
            if (record->site_counts[kind])
                PK_TRY(pk_append_stored_sites(profile, &block, kind));
        }
    }
    return NULL;
}

static struct pk_error *read_bucket(const struct indexed_reader *reader, struct pk_cursor *cursor,
                                    uint64_t *names_left) {
    const struct pk_place place = pk_cursor_place(cursor);
    const uint16_t count = pk_read_u16(cursor);
    if (!count || count > *names_left)
        return pk_error_damaged(place, "the functions do not add up to the number stated");
    *names_left -= count;
    for (unsigned i = 0; i < count; i++) {
        for (size_t line = 0; line < 4; line++)
            pk_prefetch_stream((const void *)((uintptr_t)cursor->next + line * 64));
        const uint64_t md5 = pk_read_u64(cursor);
        const uint64_t name_size = pk_read_u64(cursor), data_size = pk_read_u64(cursor);
        const struct pk_str name = pk_bytes_as_str(pk_read_bytes(cursor, name_size));
        struct pk_cursor data = pk_read_part(cursor, data_size);
        PK_TRY(pk_cursor_check(cursor, "a function"));
        do
            PK_TRY(read_record(reader, &data, name, md5));
        while (pk_cursor_left(&data));
    }
    return NULL;
}

/* The buckets lie one after another, so their offsets are not needed. */
static struct pk_error *read_functions(struct indexed_reader *reader, struct pk_cursor *cursor) {
    /* Releasing memory interrupts every thread, so it is done seldom. */
    enum { SMALLEST_NAME_ENTRY = 40, WORTH_RELEASING = 2 << 20 };
    struct pk_cursor table = section_at(reader, PK_INDEXED_WORD_TABLE);
    const struct pk_place place = pk_cursor_place(&table);
    const uint64_t bucket_count = pk_read_u64(&table);
    uint64_t names_left = pk_read_u64(&table);
    pk_read_array(&table, bucket_count, 8);
    PK_TRY(pk_cursor_check(&table, "the table of functions"));
    note_end(reader, &table);
    if (place.position < pk_cursor_offset(cursor))
        return pk_error_damaged(place, "the table of functions lies within the header");

    struct pk_cursor buckets = pk_read_part(cursor, place.position - pk_cursor_offset(cursor));
    if (names_left > pk_cursor_left(&buckets) / SMALLEST_NAME_ENTRY)
        return pk_error_damaged(place, "%" PRIu64 " functions cannot fit the file", names_left);
    const struct pk_instr_source *const source = reader->source;
    if (!source->take_records)
        PK_TRY(pk_vector_reserve(&reader->profile->records, names_left));
    for (const uint8_t *kept = buckets.next; names_left || pk_cursor_left(&buckets) >= 8;) {
        PK_TRY(read_bucket(reader, &buckets, &names_left));
        if (!source->take_records || reader->profile->records.count < PK_BATCH_SIZE)
            continue;
        PK_TRY(source->take_records(source->context, reader->profile));
        if (buckets.next - kept >= WORTH_RELEASING) {
            pk_file_release(&reader->profile->file,
                            (struct pk_bytes){kept, (size_t)(buckets.next - kept)});
            kept = buckets.next;
        }
    }
    return NULL;
}

static struct pk_error *read_traces(struct indexed_reader *reader) {
    struct pk_instr_profile *const profile = reader->profile;
    struct pk_cursor cursor = section_at(reader, PK_INDEXED_WORD_TRACES);
    const struct pk_place place = pk_cursor_place(&cursor);
    const uint64_t count = pk_read_u64(&cursor);
    profile->trace_stream_size = pk_read_u64(&cursor);
    for (uint64_t i = 0; i < count && !cursor.failed; i++) {
        PK_TRY(pk_vector_push(&profile->traces, (struct pk_trace){.weight = pk_read_u64(&cursor)}));
        struct pk_trace *const trace = &profile->traces.items[i];
        const struct pk_bytes functions = pk_read_array(&cursor, pk_read_u64(&cursor), 8);
        PK_TRY(pk_vector_extend(&trace->functions, functions.size / 8));
        for (size_t j = 0; j < trace->functions.count; j++)
            trace->functions.items[j] = pk_load_le64(functions.data + j * 8);
    }
    PK_TRY(pk_cursor_check(&cursor, "the temporal traces"));
    note_end(reader, &cursor);
    if (count > profile->trace_stream_size)
        return pk_error_damaged(place, "%" PRIu64 " traces are said to be a sample of %" PRIu64,
                                count, profile->trace_stream_size);
    return NULL;
}

/* A section that starts with its size. */
static struct pk_error *open_section(struct indexed_reader *reader, enum pk_indexed_word word,
                                     const char *what, struct pk_cursor *section) {
    struct pk_cursor cursor = section_at(reader, word);
    *section = pk_read_part(&cursor, pk_read_u64(&cursor));
    note_end(reader, &cursor);
    return pk_cursor_check(&cursor, what);
}

static struct pk_error *read_file(const struct pk_instr_source *source,
                                  struct pk_instr_profile *profile) {
    const char *const path = source->path;
    const struct pk_bytes bytes = profile->file.bytes;
    struct indexed_reader reader = {source, .file = pk_cursor_over(path, bytes),
                                    .profile = profile};
    struct pk_cursor cursor = reader.file;
    PK_TRY(read_header(&reader, &cursor));
    PK_TRY(skip_summaries(&reader, &cursor));
    PK_TRY(read_functions(&reader, &cursor));
    if (reader.version >= PK_INDEXED_MEMPROF &&
        reader.header[PK_INDEXED_WORD_VERSION] & PK_VARIANT_MEMPROF) {
        PK_TRY(pk_memprof_read_section(reader.file, reader.header[PK_INDEXED_WORD_MEMPROF],
                                       &profile->heap, &reader.end));
        profile->heap.indexed_version = reader.version;
    }
    if (reader.version >= PK_INDEXED_BUILD_IDS) {
        PK_TRY(open_section(&reader, PK_INDEXED_WORD_BUILD_IDS, "the build IDs", &cursor));
        PK_TRY(pk_read_build_ids(cursor, profile));
    }
    if (reader.version >= PK_INDEXED_VTABLES) {
        PK_TRY(open_section(&reader, PK_INDEXED_WORD_VTABLE_NAMES, "the vtable names", &cursor));
        PK_TRY(pk_read_names(cursor, 1, &profile->arena, &profile->vtable_names));
    }
    if (reader.version >= PK_INDEXED_TRACES && (profile->variant & PK_VARIANT_TEMPORAL))
        PK_TRY(read_traces(&reader));
    PK_TRY(pk_check_profile_end(path, bytes, reader.end));
    return pk_instr_check_size(profile, path);
}

static void describe(struct pk_cursor in, struct pk_writer *out) {
    pk_read_u64(&in);
    const uint64_t version = pk_read_u64(&in) & PK_VERSION_MASK;
    if (version && version <= PK_INDEXED_NEWEST)
        pk_write_format(out,
                        ", version %" PRIu64 "; the clang, rustc and llvm-cov of LLVM %u and "
                        "later read it",
                        version, pk_first_release_reading_indexed(version)->llvm);
}

const struct pk_instr_format pk_indexed_format = {
    {&pk_instr_kind, "an indexed instrumented profile", .magics = {"\xfflprofi\x81"},
     .describe = describe},
    read_file};
