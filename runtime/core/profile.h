/*
 * A view of one raw profile, wherever its parts lie: in a file, in a buffer, or in the sections of
 * the running module. Only profiles of this machine's byte order and pointer width are viewed.
 */
#ifndef PK_RUNTIME_PROFILE_H
#define PK_RUNTIME_PROFILE_H

#include "runtime/core/platform.h"
#include "wire/endian.h"
#include "wire/raw_layout.h"
#include "wire/value_block.h"

#define PK_RT_MAGIC (sizeof(void *) == 8 ? PK_RAW_MAGIC_64 : PK_RAW_MAGIC_32)

/* Where a vtable record holds the size of its table. */
enum { PK_RT_VTABLE_SIZE = PK_RAW_VTABLE_ADDRESS + sizeof(void *) };

struct pk_rt_profile {
    uint64_t version; /* With the variant flags. */
    const struct pk_raw_layout *layout;
    const struct pk_raw_record_layout *fields;
    size_t record_count;
    struct pk_rt_span build_id, records, counters, bitmap, names, vtables, vtable_names;
    struct pk_rt_span values; /* Empty for the module, whose values are in trees. */
    uintptr_t counters_delta, bitmap_delta;
};

/* False if the version is not one that the runtime handles. */
bool pk_rt_profile_init(struct pk_rt_profile *profile, uint64_t version);

/* Views the profile that `bytes` start with. `values` is set to all that follows the other parts.
 */
bool pk_rt_profile_parse(struct pk_rt_profile *profile, struct pk_rt_span bytes);

/* Checks the value blocks, and ends `values` where they end. */
bool pk_rt_profile_parse_values(struct pk_rt_profile *profile);

/* The same for all profiles whose counters and value sites mean the same, wherever loaded. */
uint64_t pk_rt_profile_fingerprint(const struct pk_rt_profile *profile);

/* A quick test, which passes whenever the fingerprints are equal. */
bool pk_rt_profiles_look_alike(const struct pk_rt_profile *a, const struct pk_rt_profile *b);

/* A record's counters, with its timestamp if it has one. Empty if they are out of range. */
struct pk_rt_span pk_rt_counters_of(const struct pk_rt_profile *profile, size_t index);

/* When the record's function first ran, or zero if it has not. */
uint64_t pk_rt_timestamp_of(const struct pk_rt_profile *profile, size_t index);

/* `site` counts on from one kind to the next. `entry` is a struct pk_value, maybe unaligned. */
typedef void pk_rt_value_visitor(void *context, enum pk_value_kind kind, uint32_t site,
                                 uint8_t *entry);

/*
 * Calls `visit`, unless it is null, on the values in the block that `bytes` start with. Returns the
 * block's size, or zero if it is damaged or not `record`'s.
 */
size_t pk_rt_visit_block(const struct pk_rt_profile *profile, const uint8_t *record,
                         struct pk_rt_span bytes, pk_rt_value_visitor *visit, void *context);

static inline uint8_t *pk_rt_record(const struct pk_rt_profile *profile, size_t index) {
    return profile->records.data + index * profile->fields->size;
}

static inline uint32_t pk_rt_sites(const struct pk_rt_profile *profile, const uint8_t *record,
                                   enum pk_value_kind kind) {
    if (kind >= profile->layout->value_kinds)
        return 0;
    return pk_load16(record + profile->fields->site_counts + sizeof(uint16_t) * kind, false);
}

static inline uint32_t pk_rt_kinds_with_sites(const struct pk_rt_profile *profile,
                                              const uint8_t *record) {
    uint32_t kinds = 0;
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++)
        kinds += pk_rt_sites(profile, record, kind) != 0;
    return kinds;
}

static inline uint32_t pk_rt_all_sites(const struct pk_rt_profile *profile, const uint8_t *record) {
    return pk_rt_sites(profile, record, PK_VALUE_CALL_TARGET) +
           pk_rt_sites(profile, record, PK_VALUE_MEMOP_SIZE) +
           pk_rt_sites(profile, record, PK_VALUE_VTABLE);
}

static inline size_t pk_rt_counter_size(const struct pk_rt_profile *profile) {
    return profile->version & PK_VARIANT_BYTE_COVERAGE ? 1 : 8;
}

/* What every byte of a counter holds until it has run. */
static inline uint8_t pk_rt_blank_byte(const struct pk_rt_profile *profile) {
    return profile->version & PK_VARIANT_BYTE_COVERAGE ? 0xff : 0;
}

static inline size_t pk_rt_header_size(const struct pk_rt_profile *profile) {
    return profile->layout->word_count * sizeof(uint64_t);
}

static inline uintptr_t pk_rt_load_pointer(const uint8_t *from) {
    return (uintptr_t)(sizeof(uintptr_t) == 8 ? pk_load64(from, false) : pk_load32(from, false));
}

/* A record's pointers count from the record itself. */
static inline size_t pk_rt_offset_in_section(const struct pk_rt_profile *profile, size_t index,
                                             size_t field, uintptr_t delta) {
    return pk_rt_load_pointer(pk_rt_record(profile, index) + field) +
           index * profile->fields->size - delta;
}

/* In bytes from the first counter. It is not checked. */
static inline size_t pk_rt_counters_offset(const struct pk_rt_profile *profile, size_t index) {
    return pk_rt_offset_in_section(profile, index, profile->fields->counters,
                                   profile->counters_delta);
}

/* How many of the first bytes are `byte`, in whole words. Most counters are blank. */
static inline size_t pk_rt_blank_prefix(struct pk_rt_span span, uint8_t byte) {
    const uint64_t word = byte * UINT64_C(0x0101010101010101);
    size_t at = 0;
    for (; at + 64 <= span.size; at += 64) {
        uint64_t difference = 0;
        for (size_t i = 0; i < 64; i += 8)
            difference |= pk_load64(span.data + at + i, false) ^ word;
        if (difference)
            break;
    }
    while (at + 8 <= span.size && pk_load64(span.data + at, false) == word)
        at += 8;
    return at;
}

static inline struct pk_rt_span pk_rt_skip(struct pk_rt_span span, size_t count) {
    return (struct pk_rt_span){span.data + count, span.size - count};
}

/* Steps over the first of some value blocks, and returns it. It is empty if it does not fit. */
static inline struct pk_rt_span pk_rt_take_block(struct pk_rt_span *blocks) {
    const size_t size =
        blocks->size < PK_VALUE_BLOCK_HEADER_SIZE ? 0 : pk_load32(blocks->data, false);
    const struct pk_rt_span block = {blocks->data, size <= blocks->size ? size : 0};
    *blocks = pk_rt_skip(*blocks, block.size);
    return block;
}

static inline bool pk_rt_holds(struct pk_rt_span span, const void *address) {
    return (uintptr_t)address - (uintptr_t)span.data < span.size;
}

/* `alignment` is a power of two. */
static inline size_t pk_rt_round_up(size_t size, size_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

#endif
