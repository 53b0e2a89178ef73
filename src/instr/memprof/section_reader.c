#include <inttypes.h>

#include "base/number.h"
#include "instr/memprof/section.h"
#include "instr/sections.h"

enum { FRAME_SIZE = 17 };

struct heap_section_reader {
    struct pk_cursor file;
    struct pk_memprof *heap;
    size_t end;
    uint64_t version;
    PK_VECTOR(uint8_t) schema;
    struct pk_map places, stacks; /* By ID, up to version 2. */
    PK_VECTOR(uint32_t) linear_places;
    struct pk_cursor stack_array;
    uint32_t *suffixes; /* By position in the array: the stack that starts there, plus one. */
    PK_VECTOR(struct pk_pair) pending; /* A stack's places, innermost first, and their positions. */
    PK_VECTOR(uint64_t) callees;
};

static void reader_deinit(struct heap_section_reader *reader) {
    pk_vector_deinit(&reader->schema);
    pk_map_deinit(&reader->places);
    pk_map_deinit(&reader->stacks);
    pk_vector_deinit(&reader->linear_places);
    free(reader->suffixes);
    pk_vector_deinit(&reader->pending);
    pk_vector_deinit(&reader->callees);
}

static struct pk_cursor at(const struct heap_section_reader *reader, uint64_t offset) {
    struct pk_cursor in = reader->file;
    pk_read_bytes(&in, offset);
    return in;
}

static struct pk_error *finish_part(struct heap_section_reader *reader, const struct pk_cursor *in,
                                    const char *what) {
    reader->end = pk_max(reader->end, pk_cursor_offset(in));
    return pk_cursor_check(in, what);
}

static struct pk_error *read_schema(struct heap_section_reader *reader, struct pk_cursor *in) {
    const struct pk_place place = pk_cursor_place(in);
    uint32_t seen = 0;
    for (uint64_t left = pk_read_u64(in); left; left--) {
        const uint64_t field = pk_read_u64(in) - 1;
        PK_TRY(pk_cursor_check(in, "the list of MemProf fields"));
        if (field >= PK_MEMPROF_FIELDS || seen >> field & 1)
            return pk_error_new(PK_ERROR_UNSUPPORTED, place,
                                "if the file is not damaged, it needs a newer profkit",
                                "MemProf field %" PRIu64 " is unknown or repeated", field + 1);
        seen |= 1U << field;
        PK_TRY(pk_vector_push(&reader->schema, (uint8_t)field));
    }
    reader->heap->stored_fields = seen;
    return pk_cursor_check(in, "the list of MemProf fields");
}

typedef struct pk_error *item_fn(struct heap_section_reader *reader, uint64_t key,
                                 struct pk_cursor *data);

/* The buckets lie one after another at `items`, and `table` starts with two counts. */
static struct pk_error *read_table(struct heap_section_reader *reader, struct pk_cursor items,
                                   uint64_t table, bool has_key_sizes, item_fn *read_item) {
    struct pk_cursor heads = at(reader, table);
    const uint64_t bucket_count = pk_read_u64(&heads);
    uint64_t left = pk_read_u64(&heads);
    pk_read_array(&heads, bucket_count, sizeof(uint64_t));
    PK_TRY(finish_part(reader, &heads, "a MemProf table"));
    for (size_t in_bucket = 0; left; left--, in_bucket--) {
        if (!in_bucket)
            in_bucket = pk_read_u16(&items);
        const struct pk_place place = pk_cursor_place(&items);
        const uint64_t hash = pk_read_u64(&items);
        const uint64_t key_size = has_key_sizes ? pk_read_u64(&items) : sizeof hash;
        const uint64_t size = pk_read_u64(&items), key = pk_read_u64(&items);
        struct pk_cursor data = pk_read_part(&items, size);
        PK_TRY(pk_cursor_check(&items, "a MemProf table"));
        if (!in_bucket || key != hash || key_size != sizeof key)
            return pk_error_damaged(place, "no entry of a MemProf table starts here");
        PK_TRY(read_item(reader, key, &data));
        PK_TRY(pk_cursor_check(&data, "an entry of a MemProf table"));
    }
    return NULL;
}

static struct pk_error *read_place(struct pk_memprof *heap, struct pk_cursor *in,
                                   uint32_t *number) {
    struct pk_memprof_place place = {pk_read_u64(in)};
    place.line_offset = pk_read_u32(in);
    place.column = pk_read_u32(in);
    place.is_inlined = pk_read_u8(in);
    return pk_memprof_place(heap, place, number);
}

static struct pk_error *set_once(struct pk_map *map, uint64_t key, uint64_t value) {
    return pk_map_find(map, key) ? NULL : pk_map_insert(map, key, value);
}

static struct pk_error *read_frame_item(struct heap_section_reader *reader, uint64_t id,
                                        struct pk_cursor *data) {
    uint32_t place;
    PK_TRY(read_place(reader->heap, data, &place));
    return set_once(&reader->places, id, place);
}

static struct pk_error *read_frame_ids(const struct heap_section_reader *reader,
                                       struct pk_cursor *in, uint64_t count, uint32_t *stack) {
    const struct pk_place where = pk_cursor_place(in);
    const struct pk_bytes ids = pk_read_array(in, count, 8);
    if (!ids.size)
        return pk_error_damaged(where, "a call stack is empty or cut short");
    *stack = PK_NONE;
    for (size_t offset = ids.size; offset; offset -= 8) {
        const uint64_t *const place =
            pk_map_find(&reader->places, pk_load_le64(ids.data + offset - 8));
        if (!place)
            return pk_error_damaged(where, "a call stack has an unknown frame");
        PK_TRY(pk_memprof_push(reader->heap, (uint32_t)*place, where, stack));
    }
    return NULL;
}

static struct pk_error *read_stack_item(struct heap_section_reader *reader, uint64_t id,
                                        struct pk_cursor *data) {
    uint32_t stack = PK_NONE;
    PK_TRY(read_frame_ids(reader, data, pk_cursor_left(data) / 8, &stack));
    return set_once(&reader->stacks, id, stack);
}

static uint32_t word_at(const struct heap_section_reader *reader, uint64_t position) {
    return pk_load32(reader->stack_array.next + position * 4, PK_HOST_IS_BIG_ENDIAN);
}

/*
 * A stack is its length, then frame numbers. A negative word says how far ahead the rest lies,
 * among the frames of another stack. Those are followed only once, however many stacks share them.
 */
static struct pk_error *read_linear_stack(struct heap_section_reader *reader, struct pk_place where,
                                          uint64_t position, uint32_t *stack) {
    const size_t size = pk_cursor_left(&reader->stack_array) / 4;
    uint32_t left = position < size ? word_at(reader, position++) : 0;
    if (!left || left > PK_MEMPROF_MOST_FRAMES)
        return pk_error_damaged(where, "a call stack is missing, empty or too deep");
    *stack = PK_NONE;
    for (reader->pending.count = 0; left; left--, position++) {
        if (position < size && word_at(reader, position) > INT32_MAX)
            position += 0U - word_at(reader, position);
        if (position >= size || word_at(reader, position) >= reader->linear_places.count)
            return pk_error_damaged(where, "a call stack has an unknown frame");
        const uint32_t known = reader->suffixes[position];
        if (known && reader->heap->nodes.items[known - 1].depth == left) {
            *stack = known - 1;
            break;
        }
        const uint32_t place = reader->linear_places.items[word_at(reader, position)];
        PK_TRY(pk_vector_push(&reader->pending, (struct pk_pair){place, position}));
    }
    for (size_t i = reader->pending.count; i--;) {
        PK_TRY(pk_memprof_push(reader->heap, (uint32_t)reader->pending.items[i].key, where, stack));
        reader->suffixes[reader->pending.items[i].value] = *stack + 1;
    }
    return NULL;
}

static struct pk_error *read_stack(struct heap_section_reader *reader, struct pk_cursor *in,
                                   uint32_t *stack) {
    const struct pk_place where = pk_cursor_place(in);
    const uint64_t word =
        reader->version >= PK_MEMPROF_STACK_ARRAY ? pk_read_u32(in) : pk_read_u64(in);
    PK_TRY(pk_cursor_check(in, "a MemProf record"));
    if (reader->version >= PK_MEMPROF_STACK_ARRAY)
        return read_linear_stack(reader, where, word, stack);
    if (reader->version < PK_MEMPROF_STACK_TABLE)
        return read_frame_ids(reader, in, word, stack);
    const uint64_t *const known = pk_map_find(&reader->stacks, word);
    *stack = known ? (uint32_t)*known : PK_NONE;
    return known ? NULL : pk_error_damaged(where, "a record has an unknown call stack");
}

static struct pk_error *read_record(struct heap_section_reader *reader, uint64_t guid,
                                    struct pk_cursor *in) {
    struct pk_memprof *const heap = reader->heap;
    uint32_t record;
    PK_TRY(pk_memprof_record(heap, guid, &record));
    for (uint64_t left = pk_read_u64(in); left; left--) {
        struct pk_memprof_context context = {0};
        PK_TRY(read_stack(reader, in, &context.stack));
        for (size_t i = 0; i < reader->schema.count; i++) {
            const size_t field = reader->schema.items[i];
            context.fields[field] =
                pk_memprof_fields[field].size == 4 ? pk_read_u32(in) : pk_read_u64(in);
        }
        PK_TRY(
            pk_vector_push(&heap->records.items[record].contexts, (uint32_t)heap->contexts.count));
        PK_TRY(pk_vector_push(&heap->contexts, context));
    }
    for (uint64_t left = pk_read_u64(in); left; left--) {
        uint32_t stack = PK_NONE;
        PK_TRY(read_stack(reader, in, &stack));
        const uint64_t count = reader->version >= PK_MEMPROF_CALLEES ? pk_read_u64(in) : 0;
        for (reader->callees.count = 0; reader->callees.count < count && !in->failed;)
            PK_TRY(pk_vector_push(&reader->callees, pk_read_u64(in)));
        PK_TRY(
            pk_memprof_add_call(heap, record, stack, reader->callees.items, reader->callees.count));
    }
    return NULL;
}

static struct pk_error *read_datum(struct pk_memprof_data *data, struct pk_cursor *in,
                                   const struct pk_name_list *texts) {
    const struct pk_place place = pk_cursor_place(in);
    const uint64_t id = pk_read_u64(in);
    const bool is_literal = pk_read_u8(in);
    if (!is_literal && id >= texts->count)
        return pk_error_damaged(place, "an access to data has an unknown name");
    struct pk_memprof_datum *datum;
    PK_TRY(pk_memprof_add_datum(data, is_literal ? (struct pk_str){0} : texts->items[id], id,
                                pk_read_u64(in), &datum));
    for (uint64_t left = pk_read_u64(in); left && !in->failed; left--) {
        const uint64_t file = pk_read_u64(in);
        if (file >= texts->count)
            return pk_error_damaged(place, "an access to data has an unknown file");
        PK_TRY(pk_memprof_add_location(data, datum, texts->items[file], pk_read_u32(in)));
    }
    return NULL;
}

/* The names and files of the sampled data, the cold names, the cold literals, the sampled data. */
static struct pk_error *read_data(struct heap_section_reader *reader, struct pk_cursor in) {
    struct pk_memprof_data *const data = &reader->heap->data;
    const uint64_t text_count = pk_read_u64(&in);
    pk_read_u64(&in);
    const uint64_t size = pk_read_u64(&in);
    PK_CLEANUP(pk_arena_deinit) struct pk_arena arena = {0};
    PK_AUTO_FREE struct pk_name_list texts = {0};
    PK_TRY(pk_read_names(pk_read_part(&in, size), 1, &arena, &texts));
    pk_read_bytes(&in, pk_padding_to_8(size));
    for (size_t i = text_count; i < texts.count; i++)
        PK_TRY(pk_intern(&data->cold_symbols, texts.items[i], &(uint32_t){0}));
    for (uint64_t left = pk_read_u64(&in); left && !in.failed; left--)
        PK_TRY(pk_map_add(&data->cold_literals, pk_read_u64(&in), 0));
    for (uint64_t left = pk_read_u64(&in); left && !in.failed; left--)
        PK_TRY(read_datum(data, &in, &texts));
    return finish_part(reader, &in, "the accesses to data");
}

static struct pk_error *read_with_array(struct heap_section_reader *reader, struct pk_cursor in) {
    const uint64_t stacks = pk_read_u64(&in), records = pk_read_u64(&in), table = pk_read_u64(&in);
    const uint64_t data = reader->version >= PK_MEMPROF_CALLEES ? pk_read_u64(&in) : 0;
    /* The summary is worked out again on output. */
    if (reader->version >= PK_MEMPROF_CALLEES)
        pk_read_array(&in, pk_read_u32(&in), sizeof(uint64_t));
    PK_TRY(read_schema(reader, &in));
    struct pk_cursor frames = pk_read_part(&in, stacks - pk_cursor_offset(&in));
    reader->stack_array = pk_read_part(&in, records - stacks);
    PK_TRY(pk_cursor_check(&in, "the MemProf frames"));
    for (uint32_t place; pk_cursor_left(&frames) >= FRAME_SIZE;) {
        PK_TRY(read_place(reader->heap, &frames, &place));
        PK_TRY(pk_vector_push(&reader->linear_places, place));
    }
    PK_TRY(pk_allocate(&reader->suffixes, pk_cursor_left(&reader->stack_array) / 4));
    PK_TRY(read_table(reader, in, table, true, read_record));
    return data ? read_data(reader, at(reader, data)) : NULL;
}

static struct pk_error *read_with_tables(struct heap_section_reader *reader, struct pk_cursor in) {
    const bool has_stacks = reader->version >= PK_MEMPROF_STACK_TABLE;
    const uint64_t table = pk_read_u64(&in), frames = pk_read_u64(&in);
    const uint64_t frame_table = pk_read_u64(&in);
    const uint64_t stacks = has_stacks ? pk_read_u64(&in) : 0;
    const uint64_t stack_table = has_stacks ? pk_read_u64(&in) : 0;
    PK_TRY(read_schema(reader, &in));
    PK_TRY(read_table(reader, at(reader, frames), frame_table, true, read_frame_item));
    if (has_stacks)
        PK_TRY(read_table(reader, at(reader, stacks), stack_table, false, read_stack_item));
    return read_table(reader, in, table, true, read_record);
}

struct pk_error *pk_memprof_read_section(struct pk_cursor file, uint64_t offset,
                                         struct pk_memprof *heap, size_t *end) {
    PK_CLEANUP(reader_deinit) struct heap_section_reader reader = {file, heap, *end};
    struct pk_cursor in = at(&reader, offset);
    reader.version = pk_read_u64(&in);
    PK_TRY(pk_cursor_check(&in, "the MemProf section"));
    /* Version 0 starts with an offset, which lies beyond this one. */
    if (reader.version > offset) {
        reader.version = PK_MEMPROF_UNNUMBERED;
        in = at(&reader, offset);
    }
    if (reader.version > PK_MEMPROF_NEWEST)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_at_byte(file.path, offset),
                            "convert it to YAML with `llvm-profdata show --memory` of its compiler",
                            "MemProf version %" PRIu64 " is not supported, only up to %d",
                            reader.version, PK_MEMPROF_NEWEST);
    heap->is_present = true;
    heap->stored_version = (uint32_t)reader.version;
    PK_TRY((reader.version >= PK_MEMPROF_STACK_ARRAY ? read_with_array : read_with_tables)(&reader,
                                                                                           in));
    *end = reader.end;
    return NULL;
}
