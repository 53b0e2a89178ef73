#include "runtime/core/profile.h"

bool pk_rt_profile_init(struct pk_rt_profile *profile, uint64_t version) {
    const struct pk_raw_layout *const layout = pk_raw_layout_for(version & PK_VERSION_MASK);
    if (!layout || !layout->has_relative_pointers)
        return false;
    *profile =
        (struct pk_rt_profile){version, layout, pk_raw_record_layout_for(layout, sizeof(void *))};
    return true;
}

/* Takes `count` items from `rest`. On failure `rest` becomes null, and stays so. */
static struct pk_rt_span take(struct pk_rt_span *rest, uint64_t count, size_t item_size) {
    if (!rest->data || count > rest->size / item_size)
        return *rest = (struct pk_rt_span){0};
    const struct pk_rt_span taken = {rest->data, (size_t)count * item_size};
    *rest = pk_rt_skip(*rest, taken.size);
    return taken;
}

static struct pk_rt_span take_padded(struct pk_rt_span *rest, uint64_t size) {
    const struct pk_rt_span taken = take(rest, size, 1);
    take(rest, pk_padding_to_8(size), 1);
    return taken;
}

bool pk_rt_profile_parse(struct pk_rt_profile *profile, struct pk_rt_span bytes) {
    if (bytes.size < 16 || pk_load64(bytes.data, false) != PK_RT_MAGIC ||
        !pk_rt_profile_init(profile, pk_load64(bytes.data + 8, false)))
        return false;
    const struct pk_rt_span header = take(&bytes, profile->layout->word_count, 8);
    uint64_t words[PK_RAW_WORD_KINDS] = {0};
    for (size_t i = 0; i < header.size / 8; i++)
        words[profile->layout->words[i]] = pk_load64(header.data + 8 * i, false);

    struct pk_rt_span ids = take(&bytes, words[PK_RAW_BUILD_IDS_SIZE], 1);
    if (ids.size) {
        const struct pk_rt_span length = take(&ids, 1, 8);
        profile->build_id = take_padded(&ids, length.data ? pk_load64(length.data, false) : 0);
        if (!ids.data || !profile->build_id.size)
            return false;
    }
    profile->records = take(&bytes, words[PK_RAW_RECORD_COUNT], profile->fields->size);
    take(&bytes, words[PK_RAW_PADDING_BEFORE_COUNTERS], 1);
    profile->counters = take(&bytes, words[PK_RAW_COUNTER_COUNT], pk_rt_counter_size(profile));
    take(&bytes, words[PK_RAW_PADDING_AFTER_COUNTERS], 1);
    profile->bitmap = take(&bytes, words[PK_RAW_BITMAP_SIZE], 1);
    take(&bytes, words[PK_RAW_PADDING_AFTER_BITMAP], 1);
    take(&bytes, words[PK_RAW_UNIFORM_COUNT], 8);
    take(&bytes, words[PK_RAW_PADDING_AFTER_UNIFORM], 1);
    profile->names = take_padded(&bytes, words[PK_RAW_NAMES_SIZE]);
    profile->vtables =
        take(&bytes, words[PK_RAW_VTABLE_COUNT], pk_raw_vtable_record_size(sizeof(void *)));
    profile->vtable_names = take_padded(&bytes, words[PK_RAW_VTABLE_NAMES_SIZE]);
    profile->values = bytes;
    profile->record_count = (size_t)words[PK_RAW_RECORD_COUNT];
    profile->counters_delta = (uintptr_t)words[PK_RAW_COUNTERS_DELTA];
    profile->bitmap_delta = (uintptr_t)words[PK_RAW_BITMAP_DELTA];
    return bytes.data && words[PK_RAW_LAST_VALUE_KIND] + 1 == profile->layout->value_kinds;
}

size_t pk_rt_visit_block(const struct pk_rt_profile *profile, const uint8_t *record,
                         struct pk_rt_span bytes, pk_rt_value_visitor *visit, void *context) {
    const uint32_t size = bytes.size < 8 ? 0 : pk_load32(bytes.data, false);
    if (!size || size % 8 || size > bytes.size)
        return 0;
    uint32_t kinds_left = pk_load32(bytes.data + 4, false), site = 0;
    struct pk_rt_span rest = {bytes.data + 8, size - 8};
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS && kinds_left; kind++) {
        const uint32_t sites = pk_rt_sites(profile, record, kind);
        if (!sites)
            continue;
        kinds_left--;
        const uint8_t *const header = take(&rest, 2, 4).data;
        const struct pk_rt_span lengths = take_padded(&rest, sites);
        if (!rest.data || pk_load32(header, false) != kind || pk_load32(header + 4, false) != sites)
            return 0;
        for (uint32_t i = 0; i < sites; i++, site++) {
            const struct pk_rt_span entries = take(&rest, lengths.data[i], sizeof(struct pk_value));
            for (size_t at = 0; visit && at < entries.size; at += sizeof(struct pk_value))
                visit(context, kind, site, entries.data + at);
        }
    }
    return rest.data && !kinds_left ? size : 0;
}

bool pk_rt_profile_parse_values(struct pk_rt_profile *profile) {
    struct pk_rt_span rest = profile->values;
    for (size_t i = 0; i < profile->record_count; i++) {
        const uint8_t *const record = pk_rt_record(profile, i);
        if (!pk_rt_all_sites(profile, record))
            continue;
        const size_t size = pk_rt_visit_block(profile, record, rest, NULL, NULL);
        if (!size)
            return false;
        rest = pk_rt_skip(rest, size);
    }
    profile->values.size -= rest.size;
    return true;
}

struct pk_rt_span pk_rt_counters_of(const struct pk_rt_profile *profile, size_t index) {
    struct pk_rt_span rest = profile->counters;
    take(&rest, pk_rt_counters_offset(profile, index), 1);
    const uint8_t *const count = pk_rt_record(profile, index) + profile->fields->counter_count;
    return pk_rt_counter_size(profile) == 1 ? take(&rest, pk_load32(count, false), 1)
                                            : take(&rest, pk_load32(count, false), 8);
}

uint64_t pk_rt_timestamp_of(const struct pk_rt_profile *profile, size_t index) {
    const struct pk_rt_span counters = pk_rt_counters_of(profile, index);
    if (!(profile->version & PK_VARIANT_TEMPORAL) || counters.size < PK_RAW_TIMESTAMP_SIZE)
        return 0;
    const uint64_t stamp = pk_load64(counters.data, false);
    return stamp == UINT64_MAX ? 0 : stamp;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t record_fingerprint(const struct pk_rt_profile *profile, size_t index) {
    const struct pk_raw_record_layout *const fields = profile->fields;
    const uint8_t *const record = pk_rt_record(profile, index);
    uint64_t hash = mix(pk_load64(record + PK_RAW_RECORD_NAME_MD5, false),
                        pk_rt_counters_offset(profile, index));
    hash = mix(hash, pk_load64(record + PK_RAW_RECORD_HASH, false));
    /* The counts of counters, sites and bitmap bytes end the record. */
    for (size_t at = fields->counter_count; at + 8 <= fields->size; at += 8)
        hash = mix(hash, pk_load64(record + at, false));
    if (fields->bitmap && pk_load32(record + fields->bitmap_size, false))
        hash = mix(hash,
                   pk_rt_offset_in_section(profile, index, fields->bitmap, profile->bitmap_delta));
    return hash;
}

uint64_t pk_rt_profile_fingerprint(const struct pk_rt_profile *profile) {
    uint64_t hash = mix(mix(profile->version, profile->counters.size), profile->bitmap.size);
    hash = mix(mix(hash, profile->names.size), profile->vtable_names.size);
    hash = mix(hash, profile->build_id.size);
    for (size_t i = 0; i < profile->record_count; i++)
        hash = mix(hash, record_fingerprint(profile, i));
    for (size_t at = 0; at < profile->vtables.size; at += pk_raw_vtable_record_size(sizeof(void *)))
        hash = mix(mix(hash, pk_load64(profile->vtables.data + at, false)),
                   pk_load32(profile->vtables.data + at + PK_RT_VTABLE_SIZE, false));
    /* Without records, only the build ID says what the counters mean. */
    for (size_t i = 0; !profile->record_count && i < profile->build_id.size; i++)
        hash = mix(hash, profile->build_id.data[i]);
    return hash;
}

bool pk_rt_profiles_look_alike(const struct pk_rt_profile *a, const struct pk_rt_profile *b) {
    return a->version == b->version && a->records.size == b->records.size &&
           a->counters.size == b->counters.size && a->bitmap.size == b->bitmap.size &&
           a->names.size == b->names.size && a->vtables.size == b->vtables.size &&
           a->vtable_names.size == b->vtable_names.size && a->build_id.size == b->build_id.size;
}
