/* The part of compiler-rt's interface that needs no files. */
#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/core/writer.h"

/* Callers size their buffer first, and new values may arrive before they have it written. */
static struct {
    bool is_made;
    size_t value_count;
} promise;

uint64_t __llvm_profile_get_size_for_buffer(void) {
    const struct pk_rt_values *const module = pk_rt_module();
    if (!module)
        return 0;
    pk_rt_lock();
    size_t budget = SIZE_MAX;
    const size_t size = pk_rt_choose_all_values(module, &budget);
    promise.is_made = true;
    promise.value_count = SIZE_MAX - budget;
    pk_rt_unlock();
    return pk_rt_size_without_values(module->profile) + size;
}

int __llvm_profile_write_buffer(char *buffer) {
    const struct pk_rt_values *const module = pk_rt_module();
    if (!module)
        return -1;
    pk_rt_lock();
    size_t budget = promise.is_made ? promise.value_count : SIZE_MAX;
    struct pk_rt_span rest = {.size = pk_rt_size_without_values(module->profile) +
                                      pk_rt_choose_all_values(module, &budget)};
    rest.data = (uint8_t *)buffer;
    if (promise.is_made)
        rest.size += budget * sizeof(struct pk_value);
    const struct pk_value_sink sink = pk_rt_memory_sink(&rest);
    const bool is_written =
        pk_rt_write_profile(module, &sink) && pk_rt_write_zeros(&sink, rest.size);
    pk_rt_unlock();
    return is_written ? 0 : -1;
}

static bool parse_buffer(struct pk_rt_profile *profile, const char *buffer, uint64_t size) {
    /* Views can write, but nothing writes through this one. */
    const struct pk_rt_span bytes = {(uint8_t *)(uintptr_t)buffer, (size_t)size};
    return pk_rt_module() && pk_rt_parse_for_merging(profile, bytes, pk_rt_module()->profile);
}

int __llvm_profile_check_compatibility(const char *buffer, uint64_t size) {
    struct pk_rt_profile profile;
    return !parse_buffer(&profile, buffer, size);
}

int __llvm_profile_merge_from_buffer(const char *buffer, uint64_t size) {
    struct pk_rt_profile profile;
    if (!parse_buffer(&profile, buffer, size))
        return 1;
    struct pk_rt_values *const module = pk_rt_module();
    pk_rt_lock();
    pk_rt_add_counts(module->profile, &profile);
    pk_rt_add_values(module, &profile, profile.values);
    pk_rt_all_values_changed();
    pk_rt_unlock();
    return 0;
}

uint64_t __llvm_profile_get_magic(void) { return PK_RT_MAGIC; }

uint64_t __llvm_profile_get_version(void) {
    return pk_rt_module() ? pk_rt_module()->profile->version : __llvm_profile_raw_version;
}

size_t __llvm_profile_counter_entry_size(void) {
    return __llvm_profile_raw_version & PK_VARIANT_BYTE_COVERAGE ? 1 : 8;
}

uint8_t __llvm_profile_get_num_padding_bytes(uint64_t size) {
    return (uint8_t)pk_padding_to_8(size);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_BOUNDS(name, section)                                                               \
    void *__llvm_profile_begin_##name(void) { return section##_start; }                            \
    void *__llvm_profile_end_##name(void) { return section##_stop; }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_BOUNDS(data, data)
DEFINE_BOUNDS(counters, cnts)
DEFINE_BOUNDS(bitmap, bits)
DEFINE_BOUNDS(names, names)
DEFINE_BOUNDS(vnodes, vnds)
DEFINE_BOUNDS(vtables, vtab)
DEFINE_BOUNDS(vtabnames, vns)

#define DEFINE_MEASURE(name, item_size)                                                            \
    uint64_t __llvm_profile_get_##name(const char *begin, const char *end) {                       \
        return (size_t)(end - begin) / (item_size);                                                \
    }

DEFINE_MEASURE(data_size, 1)
DEFINE_MEASURE(num_data, pk_rt_module() ? pk_rt_module()->profile->fields->size : SIZE_MAX)
DEFINE_MEASURE(counters_size, 1)
DEFINE_MEASURE(num_counters, __llvm_profile_counter_entry_size())
DEFINE_MEASURE(num_bitmap_bytes, 1)
DEFINE_MEASURE(name_size, 1)
DEFINE_MEASURE(vtable_section_size, 1)
DEFINE_MEASURE(num_vtable, pk_raw_vtable_record_size(sizeof(void *)))
