#include "code/cfg/translation.h"

#include "base/search.h"

enum { NOTE_TYPE = 1, NOTE_ALIGNMENT = 4, SMALLEST_PART = 3 };

static const char what[] = "BOLT's address translation table";

struct table_decoder {
    struct pk_translation *table;
    struct pk_cursor cursor;
    bool has_skews;   /* Since LLVM 20, split parts abbreviate their first points as hot ones do. */
    uint64_t address; /* Every address is a step from the one before. */
};

static uint32_t read_count(struct pk_cursor *cursor) {
    const uint64_t count = pk_read_uleb128(cursor);
    if (count > UINT32_MAX)
        pk_cursor_fail(cursor);
    return cursor->failed ? 0 : (uint32_t)count;
}

static struct pk_error *add_block(struct table_decoder *decoder, struct pk_translated_part *part,
                                  struct pk_pair point, uint32_t *id) {
    struct pk_translation *const table = decoder->table;
    const uint64_t hash = pk_read_u64(&decoder->cursor);
    *id += (uint32_t)pk_read_uleb128(&decoder->cursor); /* A step back wraps around. */
    part->block_count++;
    PK_TRY(pk_vector_push(&table->block_starts, point));
    return pk_vector_push(&table->blocks,
                          (struct pk_translated_block){hash, (uint32_t)point.value, *id});
}

/* The first points, whose origins are their offsets plus `skew`, store only whether they branch. */
static struct pk_error *read_points(struct table_decoder *decoder, struct pk_translated_part *part,
                                    bool is_abbreviated, uint32_t skew) {
    struct pk_translation *const table = decoder->table;
    struct pk_cursor *const cursor = &decoder->cursor;
    part->first_point = (uint32_t)table->points.count;
    part->first_block = (uint32_t)table->blocks.count;
    part->point_count = read_count(cursor);
    const uint32_t unmoved = is_abbreviated ? read_count(cursor) : 0;
    const struct pk_bytes branch_bits = pk_read_bytes(cursor, ((uint64_t)unmoved + 7) / 8);
    uint64_t last_offset = 0, tagged = 0; /* Twice the origin, plus one for a branch. */
    uint32_t id = 0;
    for (uint32_t i = 0; i < part->point_count && !cursor->failed; i++) {
        const struct pk_place place = pk_cursor_place(cursor);
        decoder->address += pk_read_uleb128(cursor);
        const uint64_t offset = decoder->address - part->address;
        if (i < unmoved)
            tagged = ((offset + skew) << 1) | (branch_bits.data[i / 8] >> (i % 8) & 1U);
        else
            tagged += (uint64_t)pk_read_sleb128(cursor);
        if (offset < last_offset || offset > UINT32_MAX || tagged > UINT32_MAX)
            return pk_error_damaged(place, "an offset in %s is out of range", what);
        last_offset = offset;
        const struct pk_pair point = {offset, tagged >> 1};
        PK_TRY(pk_vector_push(&table->points, point));
        if (!(tagged & 1))
            PK_TRY(add_block(decoder, part, point, &id));
    }
    return pk_cursor_check(cursor, what);
}

static struct pk_error *read_hot_part(struct table_decoder *decoder,
                                      struct pk_translated_part *part) {
    struct pk_translation *const table = decoder->table;
    struct pk_cursor *const cursor = &decoder->cursor;
    part->function = (uint32_t)table->parts.count;
    part->next_part = PK_NONE;
    part->hash = pk_read_u64(cursor);
    part->block_total = read_count(cursor);
    part->first_entry = (uint32_t)table->entries.count;
    part->entry_count = read_count(cursor);
    PK_TRY(read_points(decoder, part, true, 0));
    uint32_t origin = 0;
    for (uint32_t i = 0; i < part->entry_count && !cursor->failed; i++) {
        origin += (uint32_t)pk_read_uleb128(cursor);
        PK_TRY(pk_vector_push(&table->entries, origin));
    }
    return NULL;
}

static struct pk_error *read_split_part(struct table_decoder *decoder,
                                        struct pk_translated_part *part, uint32_t hot_count,
                                        uint32_t *function) {
    struct pk_translation *const table = decoder->table;
    const struct pk_place place = pk_cursor_place(&decoder->cursor);
    *function += (uint32_t)pk_read_uleb128(&decoder->cursor);
    if (*function >= hot_count)
        return pk_error_damaged(place, "a fragment in %s belongs to function %u of %u", what,
                                *function, hot_count);
    part->function = *function;
    part->next_part = table->parts.items[*function].next_part;
    table->parts.items[*function].next_part = (uint32_t)table->parts.count;
    const uint32_t skew = decoder->has_skews ? read_count(&decoder->cursor) : 0;
    return read_points(decoder, part, decoder->has_skews, skew);
}

static struct pk_error *read_parts(struct table_decoder *decoder, bool are_hot) {
    struct pk_translation *const table = decoder->table;
    struct pk_cursor *const cursor = &decoder->cursor;
    const uint32_t hot_count = (uint32_t)table->parts.count, count = read_count(cursor);
    pk_cursor_has(cursor, count, SMALLEST_PART);
    uint32_t function = 0;
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        decoder->address += pk_read_uleb128(cursor);
        struct pk_translated_part part = {decoder->address};
        PK_TRY(are_hot ? read_hot_part(decoder, &part)
                       : read_split_part(decoder, &part, hot_count, &function));
        if (!pk_translation_part(table, part.address))
            PK_TRY(pk_map_insert(&table->part_by_address, part.address, table->parts.count));
        PK_TRY(pk_vector_push(&table->parts, part));
    }
    return pk_cursor_check(cursor, what);
}

static struct pk_error *read_table(struct table_decoder decoder) {
    PK_TRY(read_parts(&decoder, true));
    PK_TRY(read_parts(&decoder, false));
    return pk_cursor_left(&decoder.cursor)
               ? pk_error_damaged(pk_cursor_place(&decoder.cursor), "%s ends early", what)
               : NULL;
}

struct pk_error *pk_translation_decode(struct pk_translation *table, struct pk_cursor note) {
    const struct pk_place place = pk_cursor_place(&note);
    const uint64_t name_size = pk_read_u32(&note), size = pk_read_u32(&note);
    const uint32_t type = pk_read_u32(&note);
    const struct pk_bytes name =
        pk_read_bytes(&note, (name_size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT);
    const struct pk_cursor contents = pk_read_part(&note, size);
    PK_TRY(pk_cursor_check(&note, what));
    if (type != NOTE_TYPE || !pk_str_starts_with(pk_bytes_as_str(name), "BOLT"))
        return pk_error_damaged(place, "this is not %s", what);

    /* The table has no version. Its layout is the one that accounts for every byte. */
    struct pk_error *const error = read_table((struct table_decoder){table, contents, true});
    if (!error || error->code != PK_ERROR_MALFORMED)
        return error;
    pk_translation_deinit(table);
    struct pk_error *const older = read_table((struct table_decoder){table, contents, false});
    struct pk_error *const result =
        older ? pk_error_new(PK_ERROR_MALFORMED, PK_NOWHERE,
                             "check that the file is intact; for a table of LLVM 18 or older, use "
                             "that release's perf2bolt",
                             "%s", error->message)
              : NULL;
    pk_error_free(older);
    pk_error_free(error);
    return result;
}

const struct pk_translated_part *pk_translation_part(const struct pk_translation *table,
                                                     uint64_t address) {
    const uint64_t *const number = pk_map_find(&table->part_by_address, address);
    return number ? &table->parts.items[*number] : NULL;
}

uint64_t pk_translate(const struct pk_translation *table, const struct pk_translated_part *part,
                      uint64_t offset, bool is_source) {
    if (!part->point_count)
        return offset;
    const struct pk_pair *const points = &table->points.items[part->first_point];
    const size_t before = pk_pairs_upper_bound(points, part->point_count, offset);
    if (!before)
        return offset;
    return points[before - 1].value + (is_source ? 0 : offset - points[before - 1].key);
}

uint32_t pk_translation_block_at(const struct pk_translation *table,
                                 const struct pk_translated_part *part, uint64_t offset) {
    if (!part->block_count)
        return PK_NONE;
    const size_t before = pk_pairs_upper_bound(&table->block_starts.items[part->first_block],
                                               part->block_count, offset);
    return before ? part->first_block + (uint32_t)before - 1 : PK_NONE;
}

void pk_translation_deinit(struct pk_translation *table) {
    pk_vector_deinit(&table->parts);
    pk_vector_deinit(&table->points);
    pk_vector_deinit(&table->block_starts);
    pk_vector_deinit(&table->blocks);
    pk_vector_deinit(&table->entries);
    pk_map_deinit(&table->part_by_address);
    *table = (struct pk_translation){0};
}
