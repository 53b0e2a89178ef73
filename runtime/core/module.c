/* The module's profile, and the functions that instrumented code calls. */
#include "runtime/core/module.h"

#include "runtime/core/merge.h"

PK_DECLARE_SECTION(data);
PK_DECLARE_SECTION(cnts);
PK_DECLARE_SECTION(bits);
PK_DECLARE_SECTION(names);
PK_DECLARE_SECTION(vtab);
PK_DECLARE_SECTION(vns);

static struct pk_rt_profile profile;
static struct pk_rt_values values;
/* Where a record points at its sites. Zero until the module has been found sound. */
static uint8_t sites_field;

static bool has_counters_in_range(const struct pk_rt_profile *found, size_t index) {
    const size_t start = pk_rt_counters_offset(found, index);
    const size_t count =
        pk_load32(pk_rt_record(found, index) + found->fields->counter_count, false);
    return count && start < found->counters.size &&
           count <= (found->counters.size - start) / pk_rt_counter_size(found);
}

static bool find_profile(struct pk_rt_profile *found) {
    if (!pk_rt_profile_init(found, __llvm_profile_raw_version))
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
    return found->records.size % found->fields->size == 0 &&
           (!found->record_count || (has_counters_in_range(found, 0) &&
                                     has_counters_in_range(found, found->record_count - 1)));
}

struct pk_rt_values *pk_rt_module(void) {
    if (__atomic_load_n(&sites_field, __ATOMIC_ACQUIRE))
        return &values;
    /* Threads that meet here all store the same. */
    struct pk_rt_profile found;
    if (!find_profile(&found))
        return NULL;
    profile = found;
    values.profile = &profile;
    __atomic_store_n(&sites_field, profile.fields->values, __ATOMIC_RELEASE);
    return &values;
}

size_t pk_rt_module_sites(void) {
    static size_t sites, records_seen;
    for (; records_seen < profile.record_count; records_seen++)
        sites += pk_rt_all_sites(&profile, pk_rt_record(&profile, records_seen));
    return sites;
}

void pk_rt_module_clear(void) {
    if (!pk_rt_module())
        return;
    pk_rt_clear_counts(&profile);
    pk_rt_values_clear(&values);
}

#if __STDC_HOSTED__ && __GCC_ATOMIC_LLONG_LOCK_FREE == 2
extern const char is_single_threaded __asm__("__libc_single_threaded")
    __attribute__((weak, visibility("default")));

/* Exact under threads, without the cost of an atomic addition in a program that has none. */
static inline uint64_t add(uint64_t *sum, uint64_t count) {
    if (__builtin_expect(&is_single_threaded && is_single_threaded, 1))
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
    if (!pk_rt_module() || offset >= profile.records.size)
        return;
    struct pk_rt_node *const node =
        pk_rt_node_for(&values, offset / profile.fields->size, site, value);
    if (node)
        count_in(node, record, count);
}

static inline void count_value(uint64_t value, const uint8_t *record, uint32_t site,
                               uint64_t count) {
    const size_t field = __atomic_load_n(&sites_field, __ATOMIC_RELAXED);
    struct pk_rt_site **const sites =
        field ? __atomic_load_n((struct pk_rt_site * *const *)(record + field), __ATOMIC_ACQUIRE)
              : NULL;
    struct pk_rt_node *const node =
        sites ? pk_rt_find_node(__atomic_load_n(&sites[site], __ATOMIC_ACQUIRE), value) : NULL;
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

void __llvm_profile_set_timestamp(uint8_t *stamp) {
    static uint32_t clock;
    const uint64_t old = pk_load64(stamp, false);
    if (old == 0 || old == UINT64_MAX)
        pk_store64(stamp, __atomic_add_fetch(&clock, 1, __ATOMIC_RELAXED), false);
}
