#include "instr/formats/raw/part.h"

#include <inttypes.h>

#include "instr/variant.h"
#include "wire/pool_layout.h"

bool pk_raw_has_part(struct pk_cursor *file) {
    while (pk_cursor_left(file) && *file->next == 0)
        file->next++;
    return pk_cursor_left(file) > 0;
}

/* Words that the version lacks stay zero. */
static struct pk_error *read_header(struct pk_cursor *file, struct pk_raw_part *part,
                                    uint64_t *header) {
    struct pk_raw_target target;
    const struct pk_bytes magic = pk_read_bytes(file, 8);
    PK_TRY(pk_cursor_check(file, "the header"));
    if (!pk_raw_target_from_magic(magic.data, &target))
        return pk_error_damaged(part->place, "what follows a profile is not another profile");
    file->swap = target.swap;

    const struct pk_place version_place = pk_cursor_place(file);
    const uint64_t word = pk_read_u64(file);
    PK_TRY(pk_cursor_check(file, "the header"));
    part->version = (uint32_t)(word & PK_VERSION_MASK);
    const struct pk_raw_layout *const layout = pk_raw_layout_for(part->version);
    if (!layout)
        return pk_error_new(PK_ERROR_UNSUPPORTED, version_place,
                            "merge it with the llvm-profdata of its own compiler",
                            "raw version %" PRIu32 " is not supported, only %d to %d",
                            part->version, PK_RAW_OLDEST_VERSION, PK_RAW_NEWEST_VERSION);
    PK_TRY(pk_variant_from_word(word, version_place, &part->variant));
    for (size_t i = 2; i < layout->word_count; i++)
        header[layout->words[i]] = pk_read_u64(file);

    const struct pk_raw_record_layout record =
        *pk_raw_record_layout_for(layout, target.pointer_size);
    part->records = (struct pk_raw_records){
        .count = header[PK_RAW_RECORD_COUNT],
        .layout = record,
        .target = target,
        .value_kinds = layout->value_kinds,
        .pointer_step = layout->has_relative_pointers ? record.size : 0,
        .counters_delta = header[PK_RAW_COUNTERS_DELTA],
        .bitmap_delta = header[PK_RAW_BITMAP_DELTA],
    };
    return pk_cursor_check(file, "the header");
}

static struct pk_cursor read_padded(struct pk_cursor *file, uint64_t size) {
    const struct pk_cursor section = pk_read_part(file, size);
    pk_read_bytes(file, pk_padding_to_8(size));
    return section;
}

/*
 * Early snapshots of LLVM 14 had relative pointers but still said version 7. Read as absolute,
 * their second function's counters would lie before the section or within the first's.
 */
static void notice_early_relative_pointers(struct pk_raw_records *records) {
    if (records->count < 2)
        return;
    const struct pk_raw_row first = pk_raw_row_at(records, 0);
    const struct pk_raw_row second = pk_raw_row_at(records, 1);
    const uint64_t first_size = first.counter_count * UINT64_C(8);
    if (first.counters == 0 &&
        pk_raw_wrap(second.counters + records->layout.size, records->target) == first_size)
        records->pointer_step = records->layout.size;
}

/* On Windows the section starts after a one-byte marker, so all counters are out of step with it.
 */
static void align_counters(struct pk_raw_part *part) {
    if (!part->records.count || !part->counters.size || pk_raw_counter_size(part->variant) == 1)
        return;
    const size_t skew = pk_raw_row_at(&part->records, 0).counters % 8;
    if (skew) {
        part->records.counters_delta += skew;
        part->counters = (struct pk_bytes){part->counters.data + skew, part->counters.size - 8};
    }
}

static void read_pool_words(struct pk_bytes padding, bool swap, struct pk_raw_part *part) {
    const uint8_t *const end = padding.data + padding.size;
    part->is_segment = padding.size >= PK_POOL_OWNER_AT &&
                       pk_pool_has_tag(pk_load64(end - PK_POOL_MARK_AT, swap), PK_POOL_MARK_TAG);
    part->owner = part->is_segment ? pk_load64(end - PK_POOL_OWNER_AT, swap) : 0;
}

struct pk_error *pk_raw_read_part(struct pk_cursor *file, struct pk_raw_part *part) {
    *part = (struct pk_raw_part){pk_cursor_place(file), file->next};
    uint64_t header[PK_RAW_WORD_KINDS] = {0};
    PK_TRY(read_header(file, part, header));
    if (header[PK_RAW_UNIFORM_COUNT])
        return pk_error_new(PK_ERROR_UNSUPPORTED, part->place, "use llvm-profdata for GPU profiles",
                            "the profile holds uniformity counters, which are not supported");

    struct pk_raw_records *const records = &part->records;
    part->build_ids = pk_read_part(file, header[PK_RAW_BUILD_IDS_SIZE]);
    PK_TRY(pk_cursor_check(file, "the build IDs"));
    pk_cursor_has(file, records->count, records->layout.size);
    records->bytes = pk_read_part(file, records->count * records->layout.size);
    PK_TRY(pk_cursor_check(file, "the function records"));

    read_pool_words(pk_read_bytes(file, header[PK_RAW_PADDING_BEFORE_COUNTERS]), file->swap, part);
    part->counters =
        pk_read_array(file, header[PK_RAW_COUNTER_COUNT], pk_raw_counter_size(part->variant));
    pk_read_bytes(file, header[PK_RAW_PADDING_AFTER_COUNTERS]);
    PK_TRY(pk_cursor_check(file, "the counters"));
    if (part->version == 7)
        notice_early_relative_pointers(records);
    align_counters(part);
    part->bitmap = pk_read_bytes(file, header[PK_RAW_BITMAP_SIZE]);
    pk_read_bytes(file, header[PK_RAW_PADDING_AFTER_BITMAP]);
    pk_read_bytes(file, header[PK_RAW_PADDING_AFTER_UNIFORM]);
    PK_TRY(pk_cursor_check(file, "the bitmaps"));

    part->names = read_padded(file, header[PK_RAW_NAMES_SIZE]);
    PK_TRY(pk_cursor_check(file, "the names"));
    part->vtables = pk_read_array(file, header[PK_RAW_VTABLE_COUNT],
                                  pk_raw_vtable_record_size(records->target.pointer_size));
    part->vtable_names = read_padded(file, header[PK_RAW_VTABLE_NAMES_SIZE]);
    return pk_cursor_check(file, "the vtables");
}
