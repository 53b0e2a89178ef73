#include "runtime/hosted/inheritance.h"

#include <string.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/system.h"

static const uint8_t *inheritance_of(const struct pk_rt_profile *child) {
    return child->records.data + child->records.size;
}

static int copy_counters(int fd, const struct pk_rt_segment *segment, const uint8_t *to,
                         const uint8_t *from) {
    return pk_rt_write_at(fd, from, segment->profile.counters.size,
                          segment->start + (size_t)(to - segment->header));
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
        PK_RT_TRY(copy_counters(fd, child, inheritance_of(profile), counts));
        counts = inheritance_of(profile);
    }
    return copy_counters(fd, child, profile->counters.data, counts);
}

/* Some of the counters, in bytes from the first. */
struct stretch {
    size_t start, end;
};

/* The module's records have been checked, and are the nearest to hand. */
static inline struct stretch function_at(const struct pk_rt_profile *module, size_t index) {
    const size_t start = pk_rt_counters_offset(module, index);
    const uint8_t *const count = pk_rt_record(module, index) + module->fields->counter_count;
    return (struct stretch){start, start + sizeof(uint64_t) * pk_load32(count, false)};
}

static bool differ(const uint8_t *now, const uint8_t *then, struct stretch stretch) {
    return memcmp(now + stretch.start, then + stretch.start, stretch.end - stretch.start) != 0;
}

/* It holds every change, and is short for a child that was soon gone. */
static struct stretch changes_in(struct pk_rt_span now, const uint8_t *then) {
    enum { STEP = 512 };
    struct stretch changes = {0};
    for (size_t at = 0; at < now.size; at += STEP) {
        const struct stretch step = {at, now.size - at < STEP ? now.size : at + STEP};
        if (differ(now.data, then, step))
            changes = (struct stretch){changes.end ? changes.start : at, step.end};
    }
    return changes;
}

static bool overlap(struct stretch a, struct stretch b) {
    return a.start < b.end && b.start < a.end;
}

struct pk_rt_progress pk_rt_progress_since(const struct pk_rt_profile *own,
                                           const struct pk_rt_profile *child) {
    const struct pk_rt_profile module = *pk_rt_module()->profile;
    const uint8_t *const now = own->counters.data, *const then = inheritance_of(child);
    const struct stretch changes = changes_in(own->counters, then);
    struct pk_rt_progress progress = {own, child};
    for (size_t i = 0; changes.end && i < module.record_count; i++) {
        const struct stretch function = function_at(&module, i);
        if (!overlap(function, changes) || !differ(now, then, function))
            continue;
        const struct stretch entry = {function.start, function.start + sizeof(uint64_t)};
        progress.has_resumed |= !differ(now, then, entry);
        if (!progress.count || function.start < progress.start)
            progress.start = function.start;
        if (function.end > progress.end)
            progress.end = function.end;
        progress.count++;
    }
    return progress;
}

static void clear(struct pk_rt_span counters, struct stretch stretch) {
    pk_rt_fill((struct pk_rt_span){counters.data + stretch.start, stretch.end - stretch.start}, 0);
}

void pk_rt_drop_unchanged(const struct pk_rt_progress *progress) {
    const struct pk_rt_profile module = *pk_rt_module()->profile;
    const struct pk_rt_span counters = progress->own->counters;
    const struct stretch changes = {progress->start, progress->end};
    for (size_t i = 0; progress->count > 1 && i < module.record_count; i++) {
        const struct stretch function = function_at(&module, i);
        if (overlap(function, changes) &&
            !differ(counters.data, inheritance_of(progress->child), function))
            clear(counters, function);
    }
    clear(counters, (struct stretch){0, changes.start});
    clear(counters, (struct stretch){changes.end, counters.size});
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
