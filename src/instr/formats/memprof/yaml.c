/* Heap profiles in YAML, as `show --memory` prints them and as other profilers write them. */
#include "base/number.h"
#include "instr/formats/formats.h"
#include "instr/formats/indexed/format.h"
#include "symbol/guid.h"
#include "symbol/suffixes.h"
#include "yaml/cursor.h"

struct heap_yaml_reader {
    struct pk_yaml_cursor cursor;
    struct pk_memprof *heap;
    struct pk_yaml_shape fields;
    PK_VECTOR(uint32_t) places;
    /* A record's or a datum's key may come last, so what belongs to it waits here. */
    PK_VECTOR(struct pk_memprof_call) calls;
    PK_VECTOR(uint64_t) callees;
    PK_VECTOR(struct pk_pair) locations;
};

static void reader_deinit(struct heap_yaml_reader *reader) {
    pk_yaml_cursor_deinit(&reader->cursor);
    pk_vector_deinit(&reader->places);
    pk_vector_deinit(&reader->calls);
    pk_vector_deinit(&reader->callees);
    pk_vector_deinit(&reader->locations);
}

/* A number in hexadecimal, or the function's name. */
static struct pk_error *read_guid(struct heap_yaml_reader *reader, uint64_t *guid) {
    const struct pk_str text = pk_yaml_text(&reader->cursor);
    const bool is_hexadecimal = pk_str_starts_with(text, "0x") || pk_str_starts_with(text, "0X");
    if (is_hexadecimal ? !pk_parse_literal(text, guid) : !text.size || pk_str_is_digits(text))
        pk_yaml_fail(&reader->cursor, pk_yaml_line(&reader->cursor),
                     "expected a hexadecimal GUID or a function's name, not '%.*s'",
                     PK_STR_ARG(text));
    if (is_hexadecimal)
        return NULL;
    *guid = pk_name_md5(pk_canonical_name(text));
    return pk_memprof_add_name(reader->heap, *guid, pk_canonical_name(text));
}

static struct pk_error *read_frame(struct heap_yaml_reader *reader) {
    enum { FUNCTION, LINE, COLUMN };
    static const struct pk_yaml_shape shape = {
        "a frame", 4, {"Function", "LineOffset", "Column", "IsInlineFrame"}};
    struct pk_memprof_place place = {0};
    PK_YAML_FOR_EACH_KEY (map, &reader->cursor, &shape) {
        if (map.key == FUNCTION)
            PK_TRY(read_guid(reader, &place.guid));
        else if (map.key == LINE)
            place.line_offset = pk_yaml_u32(&reader->cursor);
        else if (map.key == COLUMN)
            place.column = pk_yaml_u32(&reader->cursor);
        else
            place.is_inlined = pk_yaml_bool(&reader->cursor);
    }
    uint32_t number;
    PK_TRY(pk_memprof_place(reader->heap, place, &number));
    return pk_vector_push(&reader->places, number);
}

static struct pk_error *read_stack(struct heap_yaml_reader *reader, uint32_t *stack) {
    const uint32_t line = pk_yaml_line(&reader->cursor);
    reader->places.count = 0;
    PK_YAML_FOR_EACH_ITEM (&reader->cursor)
        PK_TRY(read_frame(reader));
    if (!reader->places.count)
        pk_yaml_fail(&reader->cursor, line, "a call stack has no frames");
    *stack = PK_NONE;
    for (size_t i = reader->places.count; i--;)
        PK_TRY(pk_memprof_push(reader->heap, reader->places.items[i],
                               pk_at_line(reader->cursor.path, line), stack));
    return NULL;
}

static void read_fields(struct heap_yaml_reader *reader, uint64_t *fields) {
    PK_YAML_FOR_EACH_KEY (map, &reader->cursor, &reader->fields) {
        fields[map.key] = pk_memprof_fields[map.key].size == 4 ? pk_yaml_u32(&reader->cursor)
                                                               : pk_yaml_u64(&reader->cursor);
        reader->heap->stored_fields |= 1U << map.key;
    }
}

static struct pk_error *read_context(struct heap_yaml_reader *reader) {
    enum { STACK };
    static const struct pk_yaml_shape shape = {"an allocation", 2, {"Callstack", "MemInfoBlock"}};
    struct pk_memprof_context context = {0};
    PK_YAML_FOR_EACH_KEY (map, &reader->cursor, &shape) {
        if (map.key == STACK)
            PK_TRY(read_stack(reader, &context.stack));
        else
            read_fields(reader, context.fields);
    }
    return pk_vector_push(&reader->heap->contexts, context);
}

static struct pk_error *read_call(struct heap_yaml_reader *reader) {
    enum { FRAMES };
    static const struct pk_yaml_shape shape = {"a call", 1, {"Frames", "CalleeGuids"}};
    struct pk_memprof_call call = {.first_callee = (uint32_t)reader->callees.count};
    PK_YAML_FOR_EACH_KEY (map, &reader->cursor, &shape) {
        if (map.key == FRAMES) {
            PK_TRY(read_stack(reader, &call.stack));
            continue;
        }
        PK_YAML_FOR_EACH_ITEM (&reader->cursor) {
            uint64_t callee = 0;
            PK_TRY(read_guid(reader, &callee));
            PK_TRY(pk_vector_push(&reader->callees, callee));
            call.callee_count++;
        }
    }
    return pk_vector_push(&reader->calls, call);
}

static struct pk_error *read_record(struct heap_yaml_reader *reader) {
    enum { GUID, CONTEXTS };
    static const struct pk_yaml_shape shape = {"a record", 1, {"GUID", "AllocSites", "CallSites"}};
    struct pk_memprof *const heap = reader->heap;
    const size_t first_context = heap->contexts.count;
    uint64_t guid = 0;
    reader->calls.count = reader->callees.count = 0;
    PK_TRY(pk_vector_reserve(&reader->callees, 1));
    PK_YAML_FOR_EACH_KEY (map, &reader->cursor, &shape) {
        if (map.key == GUID)
            PK_TRY(read_guid(reader, &guid));
        else
            PK_YAML_FOR_EACH_ITEM (&reader->cursor)
                PK_TRY(map.key == CONTEXTS ? read_context(reader) : read_call(reader));
    }
    uint32_t record;
    PK_TRY(pk_memprof_record(heap, guid, &record));
    for (size_t i = first_context; i < heap->contexts.count; i++)
        PK_TRY(pk_vector_push(&heap->records.items[record].contexts, (uint32_t)i));
    for (size_t i = 0; i < reader->calls.count; i++) {
        const struct pk_memprof_call call = reader->calls.items[i];
        PK_TRY(pk_memprof_add_call(heap, record, call.stack,
                                   reader->callees.items + call.first_callee, call.callee_count));
    }
    return NULL;
}

/* An indexed profile joins these with a byte of 1. */
static struct pk_error *read_text(struct heap_yaml_reader *reader, bool is_symbol,
                                  struct pk_interner *texts, uint32_t *number) {
    struct pk_str text = pk_yaml_text(&reader->cursor);
    if (is_symbol)
        text = pk_canonical_name(text);
    if (!text.size || memchr(text.data, 1, text.size))
        pk_yaml_fail(&reader->cursor, pk_yaml_line(&reader->cursor),
                     "a name is empty, or holds a byte of 1");
    return pk_intern(texts, text, number);
}

static struct pk_error *read_location(struct heap_yaml_reader *reader) {
    enum { FILE_NAME };
    static const struct pk_yaml_shape shape = {"a location", 1, {"FileName", "Line"}};
    uint32_t file = 0, line = 0;
    PK_YAML_FOR_EACH_KEY (map, &reader->cursor, &shape) {
        if (map.key == FILE_NAME)
            PK_TRY(read_text(reader, false, &reader->heap->data.texts, &file));
        else
            line = pk_yaml_u32(&reader->cursor);
    }
    return pk_vector_push(&reader->locations, (struct pk_pair){file, line});
}

static struct pk_error *read_datum(struct heap_yaml_reader *reader) {
    enum { ACCESSES, SYMBOL, HASH };
    static const struct pk_yaml_shape shape = {
        "a sampled symbol", 1, {"AccessCount", "Symbol", "Hash", "Locations"}};
    struct pk_memprof_data *const data = &reader->heap->data;
    uint64_t numbers[HASH + 1] = {0};
    const uint32_t line = pk_yaml_line(&reader->cursor);
    uint32_t name = PK_NONE;
    bool has_hash = false;
    reader->locations.count = 0;
    PK_YAML_FOR_EACH_KEY (map, &reader->cursor, &shape) {
        has_hash |= map.key == HASH;
        if (map.key == SYMBOL)
            PK_TRY(read_text(reader, true, &data->texts, &name));
        else if (map.key <= HASH)
            numbers[map.key] = pk_yaml_u64(&reader->cursor);
        else
            PK_YAML_FOR_EACH_ITEM (&reader->cursor)
                PK_TRY(read_location(reader));
    }
    if (has_hash == (name != PK_NONE))
        pk_yaml_fail(&reader->cursor, line, "a sampled record needs either a Symbol or a Hash");
    struct pk_memprof_datum *datum;
    PK_TRY(pk_memprof_add_datum(
        data, name == PK_NONE ? (struct pk_str){0} : data->texts.strings.items[name], numbers[HASH],
        numbers[ACCESSES], &datum));
    return pk_vector_append(&datum->locations, reader->locations.items, reader->locations.count);
}

static struct pk_error *read_data(struct heap_yaml_reader *reader) {
    enum { SAMPLED, COLD_SYMBOLS };
    static const struct pk_yaml_shape shape = {
        "the accesses to data", 0, {"SampledRecords", "KnownColdSymbols", "KnownColdStrHashes"}};
    struct pk_memprof_data *const data = &reader->heap->data;
    PK_YAML_FOR_EACH_KEY (map, &reader->cursor, &shape) {
        PK_YAML_FOR_EACH_ITEM (&reader->cursor) {
            if (map.key == SAMPLED)
                PK_TRY(read_datum(reader));
            else if (map.key == COLD_SYMBOLS)
                PK_TRY(read_text(reader, true, &data->cold_symbols, &(uint32_t){0}));
            else
                PK_TRY(pk_map_add(&data->cold_literals, pk_yaml_u64(&reader->cursor), 0));
        }
    }
    return NULL;
}

static struct pk_error *read_file(const struct pk_instr_source *source,
                                  struct pk_instr_profile *profile) {
    enum { RECORDS };
    static const struct pk_yaml_shape shape = {
        "a heap profile", 0, {"HeapProfileRecords", "DataAccessProfiles"}};
    static const struct pk_yaml_remedies remedies = {
        "correct the line, or print the profile again with `show --memory`",
        "correct it, or if an LLVM newer than 22 wrote it, use that release's llvm-profdata"};
    PK_CLEANUP(reader_deinit)
    struct heap_yaml_reader reader = {.heap = &profile->heap, .fields = {"a MemInfoBlock"}};
    for (size_t i = 0; i < PK_MEMPROF_FIELDS; i++)
        reader.fields.keys[i] = pk_memprof_fields[i].name;
    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, source->path, profile->file.bytes));
    pk_yaml_cursor_init(&reader.cursor, source->path, (struct pk_yaml_part){.body = lines.rest},
                        &remedies);
    /* `show` prints its summary as a document of comments. */
    pk_yaml_skip_empty_documents(&reader.cursor);
    PK_YAML_FOR_EACH_KEY (map, &reader.cursor, &shape) {
        if (map.key == RECORDS)
            PK_YAML_FOR_EACH_ITEM (&reader.cursor)
                PK_TRY(read_record(&reader));
        else
            PK_TRY(read_data(&reader));
    }
    pk_yaml_cursor_finish(&reader.cursor);
    profile->heap.is_present = true;
    /* No release before 20 has this format. */
    profile->heap.indexed_version = PK_INDEXED_VTABLES;
    return PK_TAKE(reader.cursor.error);
}

static enum pk_likeness sniff(const struct pk_glance *glance) {
    struct pk_str line = glance->line;
    for (struct pk_lines rest = glance->rest; pk_str_is(line, "---");)
        if (!pk_lines_next_content(&rest, &line))
            return PK_UNLIKE;
    return pk_str_starts_with(line, "HeapProfileRecords:") ||
                   pk_str_starts_with(line, "DataAccessProfiles:") ||
                   (pk_str_is(line, "{}") && pk_str_is(glance->line, "---"))
               ? PK_LIKE_BY_MARK
               : PK_UNLIKE;
}

const struct pk_instr_format pk_memprof_yaml_format = {
    {&pk_instr_kind, "a MemProf heap profile in YAML", .sniff = sniff,
     .use = "clang reads it after `profkit merge`"},
    read_file};
