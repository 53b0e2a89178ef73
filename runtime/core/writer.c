#include "runtime/core/writer.h"

static size_t padded(size_t size) { return size + pk_padding_to_8(size); }

static size_t build_ids_size(const struct pk_rt_profile *profile) {
    return profile->build_id.size ? sizeof(uint64_t) + padded(profile->build_id.size) : 0;
}

struct pk_rt_plan pk_rt_plan_for(const struct pk_rt_profile *profile, size_t alignment,
                                 size_t gap) {
    struct pk_rt_plan plan = {pk_rt_header_size(profile) + build_ids_size(profile)};
    plan.counters = pk_rt_round_up(plan.records + profile->records.size + gap, alignment);
    plan.bitmap = pk_rt_round_up(plan.counters + profile->counters.size, alignment);
    plan.tail = pk_rt_round_up(plan.bitmap + profile->bitmap.size, alignment);
    return plan;
}

size_t pk_rt_names_size(const struct pk_rt_profile *profile) {
    return padded(profile->names.size) + profile->vtables.size + padded(profile->vtable_names.size);
}

size_t pk_rt_size_without_values(const struct pk_rt_profile *profile) {
    return pk_rt_plan_for(profile, 8, 0).tail + pk_rt_names_size(profile);
}

bool pk_rt_write_zeros(const struct pk_value_sink *sink, size_t count) {
    static const uint8_t zeros[512];
    for (; count > sizeof zeros; count -= sizeof zeros)
        if (!sink->write(sink->context, zeros, sizeof zeros))
            return false;
    return !count || sink->write(sink->context, zeros, count);
}

/* Writes `part`, and zeros to make `size` bytes in all. */
static bool write_part(const struct pk_value_sink *sink, struct pk_rt_span part, size_t size) {
    return (!part.size || sink->write(sink->context, part.data, part.size)) &&
           pk_rt_write_zeros(sink, size - part.size);
}

static bool write_word(const struct pk_value_sink *sink, uint64_t word) {
    return sink->write(sink->context, &word, sizeof word);
}

bool pk_rt_write_header(const struct pk_rt_profile *profile, struct pk_rt_plan plan,
                        const struct pk_value_sink *sink) {
    const size_t after_counters = profile->fields->bitmap ? plan.bitmap : plan.tail;
    /* LLVM refuses deltas in a profile whose records are to come from the binary. */
    const bool has_deltas = profile->record_count != 0;
    const uint64_t words[PK_RAW_WORD_KINDS] = {
        [PK_RAW_MAGIC] = PK_RT_MAGIC,
        [PK_RAW_VERSION] = profile->version,
        [PK_RAW_BUILD_IDS_SIZE] = build_ids_size(profile),
        [PK_RAW_RECORD_COUNT] = profile->record_count,
        [PK_RAW_PADDING_BEFORE_COUNTERS] = plan.counters - plan.records - profile->records.size,
        [PK_RAW_COUNTER_COUNT] = profile->counters.size / pk_rt_counter_size(profile),
        [PK_RAW_PADDING_AFTER_COUNTERS] = after_counters - plan.counters - profile->counters.size,
        [PK_RAW_BITMAP_SIZE] = profile->bitmap.size,
        [PK_RAW_PADDING_AFTER_BITMAP] = plan.tail - plan.bitmap - profile->bitmap.size,
        [PK_RAW_NAMES_SIZE] = profile->names.size,
        [PK_RAW_COUNTERS_DELTA] = has_deltas ? profile->counters_delta : 0,
        [PK_RAW_BITMAP_DELTA] = has_deltas ? profile->bitmap_delta : 0,
        [PK_RAW_VTABLE_COUNT] = profile->vtables.size / pk_raw_vtable_record_size(sizeof(void *)),
        [PK_RAW_VTABLE_NAMES_SIZE] = profile->vtable_names.size,
        [PK_RAW_LAST_VALUE_KIND] = profile->layout->value_kinds - 1U,
    };
    for (size_t i = 0; i < profile->layout->word_count; i++)
        if (!write_word(sink, words[profile->layout->words[i]]))
            return false;
    const struct pk_rt_span id = profile->build_id;
    return !id.size || (write_word(sink, id.size) && write_part(sink, id, padded(id.size)));
}

bool pk_rt_write_counts(const struct pk_rt_profile *profile, struct pk_rt_plan plan,
                        const struct pk_value_sink *sink) {
    return write_part(sink, profile->counters, plan.bitmap - plan.counters) &&
           write_part(sink, profile->bitmap, plan.tail - plan.bitmap);
}

bool pk_rt_write_names(const struct pk_rt_profile *profile, const struct pk_value_sink *sink) {
    return write_part(sink, profile->names, padded(profile->names.size)) &&
           write_part(sink, profile->vtables, profile->vtables.size) &&
           write_part(sink, profile->vtable_names, padded(profile->vtable_names.size));
}

bool pk_rt_write_values(const struct pk_rt_values *values, const struct pk_value_sink *sink) {
    const struct pk_rt_profile *const profile = values->profile;
    for (size_t i = 0; i < profile->record_count; i++)
        if (pk_rt_all_sites(profile, pk_rt_record(profile, i)) &&
            !pk_rt_write_block(values, i, sink))
            return false;
    return true;
}

bool pk_rt_write_without_values(const struct pk_rt_profile *profile, struct pk_rt_plan plan,
                                const struct pk_value_sink *sink) {
    return pk_rt_write_header(profile, plan, sink) &&
           write_part(sink, profile->records, plan.counters - plan.records) &&
           pk_rt_write_counts(profile, plan, sink) && pk_rt_write_names(profile, sink);
}

bool pk_rt_write_profile(const struct pk_rt_values *values, const struct pk_value_sink *sink) {
    return pk_rt_write_without_values(values->profile, pk_rt_plan_for(values->profile, 8, 0),
                                      sink) &&
           pk_rt_write_values(values, sink);
}

static bool write_to_memory(void *context, const void *bytes, size_t size) {
    struct pk_rt_span *const rest = context;
    if (size > rest->size)
        return false;
    __builtin_memcpy(rest->data, bytes, size);
    *rest = pk_rt_skip(*rest, size);
    return true;
}

struct pk_value_sink pk_rt_memory_sink(struct pk_rt_span *rest) {
    return (struct pk_value_sink){write_to_memory, rest};
}
