/* The module's profile, and the functions that instrumented code calls. */
#include "runtime/core/module.h"

#include "runtime/core/merge.h"

static struct pk_rt_profile module_profile;
/* A hosted module's records may share a page with its counters, and so with other processes. */
static struct pk_rt_values module_values = {&module_profile, .is_in_records = !PK_RT_IS_HOSTED};
static enum module_state { UNSEEN, SOUND, UNSOUND } module_state;
static bool is_released;
static uint32_t module_clock;

static bool records_fit(const struct pk_rt_profile *found) {
    if (found->records.size % found->fields->size)
        return false;
    for (size_t i = 0; i < found->record_count; i++)
        if (!pk_rt_counters_of(found, i).size ||
            (!(found->version & PK_VARIANT_IR) &&
             pk_rt_sites(found, pk_rt_record(found, i), PK_VALUE_VTABLE)))
            return false;
    return true;
}

static bool view_as(struct pk_rt_profile *found, uint64_t version) {
    if (!pk_rt_profile_init(found, version))
        return false;
    found->build_id = pk_rt_build_id();
    found->counters = PK_SECTION(cnts);
    found->bitmap = PK_SECTION(bits);
    if (found->version & PK_VARIANT_DEBUG_CORRELATED)
        return true;
    found->records = PK_SECTION(data);
    found->names = PK_SECTION(names);
    found->vtables = PK_SECTION(vtab);
    found->vtable_names = PK_SECTION(vns);
    found->record_count = found->records.size / found->fields->size;
    found->counters_delta = (uintptr_t)found->counters.data - (uintptr_t)found->records.data;
    found->bitmap_delta = (uintptr_t)found->bitmap.data - (uintptr_t)found->records.data;
    return records_fit(found);
}

/* What version.ld falls back on. */
extern const uint64_t profkit_usual_raw_version;
const uint64_t profkit_usual_raw_version = PK_RAW_USUAL_VERSION;

/* A version with flags is the compiler's word. Any other comes from the link, and may be wrong. */
static bool find_profile(struct pk_rt_profile *found) {
    const uint64_t linked = __llvm_profile_raw_version;
    if (view_as(found, linked))
        return true;
    if (linked & ~PK_VERSION_MASK)
        return false;
    /* The usual one goes first, since the version before it has records of the same size. */
    if (view_as(found, *(const volatile uint64_t *)&profkit_usual_raw_version))
        return true;
    for (uint64_t version = PK_RAW_OLDEST_VERSION; version <= PK_RAW_NEWEST_VERSION; version++)
        if (view_as(found, version))
            return true;
    return false;
}

struct pk_rt_values *pk_rt_module(void) {
    enum module_state state = PK_RT_LOAD(&module_state);
    if (state == UNSEEN) {
        /* Threads that meet here all store the same. */
        struct pk_rt_profile found;
        state = find_profile(&found) ? SOUND : UNSOUND;
        if (state == SOUND)
            module_profile = found;
        PK_RT_STORE(&module_state, state);
    }
    return state == SOUND ? &module_values : NULL;
}

uint64_t pk_rt_module_fingerprint(void) {
    static uint64_t fingerprint;
    if (!fingerprint)
        fingerprint = pk_rt_profile_fingerprint(&module_profile);
    return fingerprint;
}

size_t pk_rt_module_sites(void) {
    static size_t sites, records_seen;
    for (; records_seen < module_profile.record_count; records_seen++)
        sites += pk_rt_all_sites(&module_profile, pk_rt_record(&module_profile, records_seen));
    return sites;
}

void pk_rt_module_clear(void) {
    if (!pk_rt_module())
        return;
    pk_rt_clear_counts(&module_profile);
    pk_rt_values_clear(&module_values);
}

void pk_rt_module_forget_values(void) {
    PK_RT_STORE(&module_values.by_record, NULL);
    module_values.has_had_some = module_values.has_lost_some = false;
}

void pk_rt_module_release(void) {
    is_released = true;
    pk_rt_module_forget_values();
    pk_rt_arena_deinit(&module_values.arena);
}

uint32_t pk_rt_module_clock(void) { return PK_RT_LOAD(&module_clock); }

#if PK_RT_IS_HOSTED && __GCC_ATOMIC_LLONG_LOCK_FREE == 2
/* Exact under threads, without the cost of an atomic addition in a program that has none. */
static inline uint64_t add(uint64_t *sum, uint64_t count) {
    if (__builtin_expect(pk_rt_is_single_threaded(), 1))
        return *sum += count;
    return __atomic_add_fetch(sum, count, __ATOMIC_RELAXED);
}
#else
static inline uint64_t add(uint64_t *sum, uint64_t count) { return *sum += count; }
#endif

static inline void count_in(struct pk_rt_node *node, const uint8_t *record, uint64_t count) {
    if (__builtin_expect(add(&node->count, count) >= PK_RT_PEEK(node->report_at), 0))
        pk_rt_value_changed(record, node);
}

__attribute__((noinline, cold)) static void count_new_value(uint64_t value, const uint8_t *record,
                                                            uint32_t site, uint64_t count) {
    const size_t offset = (uintptr_t)record - (uintptr_t)data_start;
    if (is_released || !pk_rt_module() || offset >= module_profile.records.size)
        return;
    struct pk_rt_node *const node =
        pk_rt_node_for(&module_values, offset / module_profile.fields->size, site, value);
    if (node)
        count_in(node, record, count);
}

/* pk_rt_sites_of(), from what the compiler passes and with no division. */
static inline struct pk_rt_site **sites_by_record(const uint8_t *record) {
    if (!PK_RT_IS_HOSTED)
        return PK_RT_LOAD(&module_state) == SOUND
                   ? PK_RT_LOAD(
                         (struct pk_rt_site * *const *)(record + module_profile.fields->values))
                   : NULL;
    struct pk_rt_site ***const table = PK_RT_LOAD(&module_values.by_record);
    const size_t offset = (uintptr_t)record - (uintptr_t)module_profile.records.data;
    return table && offset < module_profile.records.size
               ? PK_RT_LOAD(&table[pk_rt_table_index(offset)])
               : NULL;
}

static inline void count_value(uint64_t value, const uint8_t *record, uint32_t site,
                               uint64_t count) {
    struct pk_rt_site **const sites = sites_by_record(record);
    struct pk_rt_node *const node = sites ? pk_rt_find_node(PK_RT_LOAD(&sites[site]), value) : NULL;
    if (__builtin_expect(node != NULL, 1))
        count_in(node, record, count);
    else
        count_new_value(value, record, site, count);
}

void __llvm_profile_instrument_target(uint64_t value, void *record, uint32_t site) {
    if (record)
        count_value(value, record, site, 1);
}

void __llvm_profile_instrument_target_value(uint64_t value, void *record, uint32_t site,
                                            uint64_t count) {
    if (record && count)
        count_value(value, record, site, count);
}

/* Small sizes and powers of two stand for themselves; others, for the range that they are in. */
static inline uint64_t size_bucket(uint64_t size) {
    if (size <= 8)
        return size;
    if (size > 512)
        return 513;
    const uint64_t power = UINT64_C(1) << (31 - __builtin_clz((uint32_t)size));
    return power + (size != power);
}

void __llvm_profile_instrument_memop(uint64_t size, void *record, uint32_t site) {
    if (record)
        count_value(size_bucket(size), record, site, 1);
}

#if PK_RT_IS_HOSTED
PK_RT_TAKE_WRAPPED(__llvm_profile_instrument_target);
PK_RT_TAKE_WRAPPED(__llvm_profile_instrument_memop);
#endif

void __llvm_profile_set_timestamp(uint8_t *stamp) {
    const uint64_t old = pk_load64(stamp, false);
    if (old != 0 && old != UINT64_MAX)
        return;
    uint32_t time = PK_RT_LOAD(&module_clock);
    while (!PK_RT_PUBLISH(&module_clock, &time, time + 1))
        continue;
    pk_store64(stamp, time + 1, false);
}
