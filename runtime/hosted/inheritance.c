#include "runtime/hosted/inheritance.h"

#include <string.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/bounds.h"
#include "runtime/hosted/system.h"

bool pk_rt_children_inherit(void) {
    return pk_rt_has_coverage_mapping() &&
           !(pk_rt_module()->profile->version & (PK_VARIANT_IR | PK_VARIANT_BYTE_COVERAGE));
}

size_t pk_rt_inheritance_size(void) {
    const struct pk_rt_profile *const module = pk_rt_module()->profile;
    return pk_rt_children_inherit() && module->record_count ? module->counters.size : 0;
}

static const uint8_t *inheritance_of(const struct pk_rt_profile *child) {
    return child->records.data + child->records.size;
}

static size_t offset_of(const struct pk_rt_segment *segment, const uint8_t *part) {
    return segment->start + (size_t)(part - segment->header);
}

int pk_rt_give_inheritance(int fd, const struct pk_rt_segment *child) {
    const struct pk_rt_profile *const module = pk_rt_module()->profile;
    const struct pk_rt_profile *const profile = &child->profile;
    pk_rt_add_timestamps(profile, module);
    if (!pk_rt_children_inherit())
        return 0;
    const uint8_t *counts = module->counters.data;
    /* Other threads go on counting, so the second copy is made from the first. */
    if (pk_rt_inheritance_size()) {
        PK_RT_TRY(pk_rt_write_at(fd, counts, module->counters.size,
                                 offset_of(child, inheritance_of(profile))));
        counts = inheritance_of(profile);
    }
    return pk_rt_write_at(fd, counts, module->counters.size,
                          offset_of(child, profile->counters.data));
}

/* One function's counters, now and at the fork. The module's records are the nearest to hand. */
struct function {
    uint8_t *now;
    const uint8_t *then;
    size_t size;
};

static struct function function_at(const struct pk_rt_profile *own,
                                   const struct pk_rt_profile *child, size_t index) {
    const struct pk_rt_profile *const module = pk_rt_module()->profile;
    const struct pk_rt_span counters = pk_rt_counters_of(module, index);
    const size_t offset = (size_t)(counters.data - module->counters.data);
    return (struct function){own->counters.data + offset, inheritance_of(child) + offset,
                             counters.size};
}

static bool has_changed(struct function function) {
    for (size_t at = 0; at < function.size; at += 8)
        if (pk_load64(function.now + at, false) != pk_load64(function.then + at, false))
            return true;
    return false;
}

enum pk_rt_progress pk_rt_progress_since(const struct pk_rt_profile *own,
                                         const struct pk_rt_profile *child) {
    if (memcmp(own->counters.data, inheritance_of(child), own->counters.size) == 0)
        return PK_RT_UNCHANGED;
    for (size_t i = 0; i < own->record_count; i++) {
        const struct function function = function_at(own, child, i);
        if (pk_load64(function.now, false) == pk_load64(function.then, false) &&
            has_changed(function))
            return PK_RT_RESUMED;
    }
    return PK_RT_ONLY_CALLED;
}

void pk_rt_drop_unchanged(const struct pk_rt_profile *own, const struct pk_rt_profile *child) {
    for (size_t i = 0; i < own->record_count; i++) {
        const struct function function = function_at(own, child, i);
        if (has_changed(function))
            continue;
        /* The entry goes last, so that a kill leaves no difference below zero. */
        for (size_t at = function.size; at; at -= 8)
            if (pk_load64(function.now + at - 8, false))
                pk_store64(function.now + at - 8, 0, false);
    }
}

void pk_rt_drop_trace_up_to(const struct pk_rt_profile *own, uint32_t time) {
    if (!(own->version & PK_VARIANT_TEMPORAL))
        return;
    for (size_t i = 0; i < own->record_count; i++)
        if (pk_rt_timestamp_of(own, i) > time)
            return;
    for (size_t i = 0; i < own->record_count; i++)
        if (pk_rt_timestamp_of(own, i))
            memset(pk_rt_counters_of(own, i).data, pk_rt_blank_byte(own), PK_RAW_TIMESTAMP_SIZE);
}
