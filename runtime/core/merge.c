#include "runtime/core/merge.h"

/* The two values above this mean "hot" and "warm" to LLVM. */
#define MOST_COUNT (UINT64_MAX - 2)

uint64_t pk_rt_saturating_sum(uint64_t a, uint64_t b) {
    return a + b < a || a + b > MOST_COUNT ? MOST_COUNT : a + b;
}

void pk_rt_fill(struct pk_rt_span span, uint8_t byte) {
    size_t at = 0;
    while ((at += pk_rt_blank_prefix(pk_rt_skip(span, at), byte)) + 8 <= span.size) {
        pk_store64(span.data + at, byte * UINT64_C(0x0101010101010101), false);
        at += 8;
    }
    for (; at < span.size; at++)
        span.data[at] = byte;
}

void pk_rt_clear_counts(const struct pk_rt_profile *profile) {
    pk_rt_fill(profile->counters, pk_rt_blank_byte(profile));
    pk_rt_fill(profile->bitmap, 0);
}

static void add_marks(uint8_t *sums, const uint8_t *marks, size_t size) {
    for (size_t at = 0; at < size; at++)
        if (sums[at] & ~marks[at])
            sums[at] &= marks[at];
}

static void add_range(const struct pk_rt_profile *to, const struct pk_rt_profile *from,
                      struct pk_rt_span counts, pk_rt_counter_adder *add, void *context) {
    uint8_t *const sums = to->counters.data + (counts.data - from->counters.data);
    if (pk_rt_blank_byte(to))
        add_marks(sums, counts.data, counts.size);
    else
        add(context, sums, counts);
}

void pk_rt_add_counts_with(const struct pk_rt_profile *to, const struct pk_rt_profile *from,
                           pk_rt_counter_adder *add, void *context) {
    const bool has_stamps = from->version & PK_VARIANT_TEMPORAL;
    for (size_t i = 0; has_stamps && i < from->record_count; i++) {
        const struct pk_rt_span counts = pk_rt_counters_of(from, i);
        if (counts.size > PK_RAW_TIMESTAMP_SIZE)
            add_range(to, from, pk_rt_skip(counts, PK_RAW_TIMESTAMP_SIZE), add, context);
    }
    if (!has_stamps)
        add_range(to, from, from->counters, add, context);
    for (size_t at = 0; at < to->bitmap.size; at++)
        if (from->bitmap.data[at] & ~to->bitmap.data[at])
            to->bitmap.data[at] |= from->bitmap.data[at];
}

static void add_counters(void *context, uint8_t *sums, struct pk_rt_span counts) {
    (void)context;
    for (size_t at = 0; at + 8 <= counts.size; at += 8) {
        const uint64_t count = pk_load64(counts.data + at, false);
        if (count)
            pk_store64(sums + at, pk_rt_saturating_sum(pk_load64(sums + at, false), count), false);
    }
}

void pk_rt_add_timestamps(const struct pk_rt_profile *to, const struct pk_rt_profile *from) {
    for (size_t i = 0; to->version & PK_VARIANT_TEMPORAL && i < to->record_count; i++) {
        /* Zero means never, and is the largest once one is taken away. */
        const uint64_t stamp = pk_rt_timestamp_of(from, i);
        const struct pk_rt_span place = pk_rt_counters_of(to, i);
        if (place.data && place.size >= sizeof stamp && stamp - 1 < pk_rt_timestamp_of(to, i) - 1)
            pk_store64(place.data, stamp, false);
    }
}

void pk_rt_add_counts(const struct pk_rt_profile *to, const struct pk_rt_profile *from) {
    pk_rt_add_timestamps(to, from);
    pk_rt_add_counts_with(to, from, add_counters, NULL);
}

/*
 * Finds the function or vtable at an address. Targets are numbered, functions first. The table is
 * keyed by granule, and a vtable is entered once for each granule that it touches.
 */
struct target_index {
    const struct pk_rt_profile *profile;
    size_t target_count;
    uint32_t *slots; /* Target numbers plus one. Null if memory was lacking. */
    size_t mask;
};

struct range {
    uint64_t start, size;
};

enum { GRANULE_BITS = 6 };

static struct range target_range(const struct pk_rt_profile *profile, size_t target) {
    if (target < profile->record_count) {
        const uint64_t address =
            pk_rt_load_pointer(pk_rt_record(profile, target) + profile->fields->function);
        return (struct range){address, address != 0};
    }
    const uint8_t *const vtable =
        profile->vtables.data +
        (target - profile->record_count) * pk_raw_vtable_record_size(sizeof(void *));
    const uint64_t address = pk_rt_load_pointer(vtable + PK_RAW_VTABLE_ADDRESS);
    return (struct range){address, address ? pk_load32(vtable + PK_RT_VTABLE_SIZE, false) : 0};
}

static size_t granules_in(struct range range) {
    const uint64_t lead = range.start % (1 << GRANULE_BITS);
    return range.size ? (size_t)((lead + range.size - 1) >> GRANULE_BITS) + 1 : 0;
}

static size_t first_slot(const struct target_index *index, uint64_t granule) {
    return (size_t)(pk_rt_hash(granule) >> 32) & index->mask;
}

static struct target_index index_targets(const struct pk_rt_profile *profile,
                                         struct pk_rt_arena *arena) {
    struct target_index index = {
        profile,
        profile->record_count + profile->vtables.size / pk_raw_vtable_record_size(sizeof(void *))};
    size_t entries = 0;
    for (size_t i = 0; i < index.target_count; i++)
        entries += granules_in(target_range(profile, i));
    while (index.mask < 2 * entries)
        index.mask = 2 * index.mask + 1;
    index.slots = pk_rt_allocate(arena, (index.mask + 1) * sizeof *index.slots);
    for (size_t i = 0; index.slots && i < index.target_count; i++) {
        const struct range range = target_range(profile, i);
        for (size_t k = 0; k < granules_in(range); k++) {
            size_t slot = first_slot(&index, (range.start >> GRANULE_BITS) + k);
            while (index.slots[slot])
                slot = (slot + 1) & index.mask;
            index.slots[slot] = (uint32_t)i + 1;
        }
    }
    return index;
}

static bool holds(const struct target_index *index, size_t target, uint64_t address) {
    const struct range range = target_range(index->profile, target);
    return address - range.start < range.size;
}

/* SIZE_MAX if there is none. */
static size_t find_target(const struct target_index *index, uint64_t address) {
    if (!index->slots) {
        for (size_t i = 0; i < index->target_count; i++)
            if (holds(index, i, address))
                return i;
        return SIZE_MAX;
    }
    size_t slot = first_slot(index, address >> GRANULE_BITS);
    while (index->slots[slot] && !holds(index, index->slots[slot] - 1, address))
        slot = (slot + 1) & index->mask;
    return (size_t)index->slots[slot] - 1;
}

struct value_merge {
    struct pk_rt_values *to;
    struct target_index from; /* It is made for the first target. */
    struct pk_rt_arena arena;
    size_t record;
    uint32_t site, strangers; /* How many targets without a record the site has had so far. */
};

static uint64_t translate(struct value_merge *merge, uint32_t site, uint64_t address) {
    if (!merge->from.target_count)
        merge->from = index_targets(merge->from.profile, &merge->arena);
    if (site != merge->site)
        merge->strangers = 0;
    merge->site = site;
    const size_t target = find_target(&merge->from, address);
    if (target == SIZE_MAX)
        return ++merge->strangers;
    return address - target_range(merge->from.profile, target).start +
           target_range(merge->to->profile, target).start;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other visitors write to the entry. */
static void add_value(void *context, enum pk_value_kind kind, uint32_t site, uint8_t *entry) {
    struct value_merge *const merge = context;
    struct pk_value value;
    __builtin_memcpy(&value, entry, sizeof value);
    if (kind != PK_VALUE_MEMOP_SIZE && merge->from.profile)
        value.value = translate(merge, site, value.value);
    struct pk_rt_node *const node = pk_rt_node_for(merge->to, merge->record, site, value.value);
    if (node)
        PK_RT_POKE(node->count, pk_rt_saturating_sum(PK_RT_PEEK(node->count), value.count));
}

void pk_rt_add_values(struct pk_rt_values *to, const struct pk_rt_profile *from,
                      struct pk_rt_span blocks) {
    if (!blocks.size)
        return;
    struct value_merge merge = {to, {from}};
    for (; merge.record < to->profile->record_count; merge.record++) {
        const uint8_t *const record = pk_rt_record(to->profile, merge.record);
        merge.strangers = 0;
        if (pk_rt_all_sites(to->profile, record))
            blocks = pk_rt_skip(blocks,
                                pk_rt_visit_block(to->profile, record, blocks, add_value, &merge));
    }
    pk_rt_arena_deinit(&merge.arena);
}

bool pk_rt_parse_for_merging(struct pk_rt_profile *profile, struct pk_rt_span bytes,
                             const struct pk_rt_profile *module) {
    return pk_rt_profile_parse(profile, bytes) && pk_rt_profiles_look_alike(profile, module) &&
           pk_rt_profile_fingerprint(profile) == pk_rt_profile_fingerprint(module) &&
           pk_rt_profile_parse_values(profile);
}
