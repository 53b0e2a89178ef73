#include "instr/formats/raw/traces.h"

#include <stddef.h>

#include "base/number.h"
#include "wire/pool_layout.h"

/* A function's timestamp, and the MD5 of its name. */
struct timeline {
    PK_VECTOR(struct pk_pair) times;
};

struct timelines {
    PK_VECTOR(struct timeline) all;
};

static void timelines_deinit(struct timelines *timelines) {
    for (size_t i = 0; i < timelines->all.count; i++)
        pk_vector_deinit(&timelines->all.items[i].times);
    pk_vector_deinit(&timelines->all);
}

static struct pk_error *add_time(struct timelines *timelines, size_t number, uint64_t time,
                                 uint64_t md5) {
    if (time == 0 || time == UINT64_MAX)
        return NULL;
    while (number >= timelines->all.count)
        PK_TRY(pk_vector_extend(&timelines->all, 1));
    return pk_vector_push(&timelines->all.items[number].times, (struct pk_pair){time, md5});
}

static size_t length_of(const struct timelines *timelines, size_t number) {
    return number < timelines->all.count ? timelines->all.items[number].times.count : 0;
}

/* A process writes each of its modules once, so a module's second part is a second run's. */
static struct pk_error *add_part(struct timelines *timelines, const struct pk_raw_run *run,
                                 struct pk_map *runs_by_module) {
    const struct pk_raw_part *const part = &run->part;
    const struct pk_instr_profile *const shape = &run->module->shape;
    const uint64_t module = runs_by_module ? part->fingerprint.module : 0;
    const uint64_t *const earlier = runs_by_module ? pk_map_find(runs_by_module, module) : NULL;
    const size_t number = earlier ? (size_t)*earlier : 0, length = length_of(timelines, number);
    for (size_t i = 0; i < shape->records.count; i++) {
        const struct pk_instr_record *const record = &shape->records.items[i];
        const uint8_t *const counters =
            part->counters.data +
            (size_t)record->first_counter * pk_raw_counter_size(part->variant);
        PK_TRY(add_time(timelines, number,
                        pk_load64(counters - PK_RAW_TIMESTAMP_SIZE, part->records.target.swap),
                        record->md5));
    }
    return runs_by_module
               ? pk_map_add(runs_by_module, module, length_of(timelines, number) > length)
               : NULL;
}

static struct pk_trace_box load_box(const struct pk_raw_part *part) {
    struct pk_trace_box box;
    memcpy(&box, part->box.data, sizeof box);
    box.function_count = pk_load64(&box.function_count, part->records.target.swap);
    box.seen = pk_load64(&box.seen, part->records.target.swap);
    return box;
}

struct pk_error *pk_raw_find_box(struct pk_raw_part *part, const struct pk_cursor *file) {
    if (!pk_pool_has_tag(part->owner, PK_POOL_BOX_TAG))
        return NULL;
    struct pk_cursor in = *file;
    in.next = part->start;
    in.end = file->next;
    pk_read_bytes(&in, part->owner & ~PK_POOL_TAG_MASK);
    part->box = (struct pk_bytes){in.next, pk_cursor_left(&in)};
    const struct pk_place place = pk_cursor_place(&in);
    pk_read_bytes(&in, sizeof(struct pk_trace_box));
    PK_TRY(pk_cursor_check(&in, "the pool's traces"));
    const struct pk_trace_box box = load_box(part);
    pk_read_array(&in, box.function_count,
                  (size_t)pk_box_row_offset(1, PK_BOX_TRACES + 1) - sizeof box);
    for (size_t i = 0; i < PK_BOX_TRACES; i++)
        if (box.row_of[i] > PK_BOX_TRACES)
            return pk_error_damaged(place,
                                    "one of the pool's traces is in a row that is not there");
    return pk_cursor_check(&in, "the pool's traces");
}

/* `*unsampled` grows by the number of traces that the box has seen and not kept. */
static struct pk_error *add_box(struct timelines *timelines, const struct pk_raw_part *part,
                                uint64_t *unsampled) {
    const struct pk_trace_box box = load_box(part);
    const bool swap = part->records.target.swap;
    const size_t kept = (size_t)pk_min(box.seen, PK_BOX_TRACES);
    const uint8_t *const names = part->box.data + sizeof box;
    for (size_t i = 0; i < kept; i++) {
        const uint8_t *const row =
            part->box.data + pk_box_row_offset(box.function_count, box.row_of[i]);
        const size_t number = timelines->all.count;
        for (size_t k = 0; k < box.function_count; k++)
            PK_TRY(add_time(timelines, number, pk_load32(row + k * sizeof(uint32_t), swap),
                            pk_load64(names + k * sizeof(uint64_t), swap)));
    }
    *unsampled = pk_saturating_add(*unsampled, box.seen - kept);
    return NULL;
}

static int by_time_then_name(const void *left, const void *right) {
    const struct pk_pair *const a = left, *const b = right;
    return a->key != b->key ? pk_compare(a->key, b->key) : pk_compare(a->value, b->value);
}

static struct pk_error *append_trace(struct timeline *timeline, struct pk_instr_profile *profile) {
    qsort(timeline->times.items, timeline->times.count, sizeof(struct pk_pair), by_time_then_name);
    PK_TRY(pk_vector_push(&profile->traces, (struct pk_trace){.weight = 1}));
    struct pk_trace *const trace = &profile->traces.items[profile->traces.count - 1];
    for (size_t i = 0; i < timeline->times.count; i++)
        PK_TRY(pk_vector_push(&trace->functions, timeline->times.items[i].value));
    return NULL;
}

struct pk_error *pk_raw_read_traces(const struct pk_raw_file *file,
                                    struct pk_instr_profile *profile) {
    PK_CLEANUP(timelines_deinit) struct timelines timelines = {0};
    PK_CLEANUP(pk_map_deinit) struct pk_map runs_by_module = {0};
    for (size_t i = 0; i < file->runs.count; i++)
        if (file->runs.items[i].part.variant & PK_VARIANT_TEMPORAL)
            PK_TRY(add_part(&timelines, &file->runs.items[i],
                            file->runs.count > 1 ? &runs_by_module : NULL));
    uint64_t unsampled = 0;
    for (size_t i = 0; i < file->runs.count; i++)
        if (file->runs.items[i].part.box.size)
            PK_TRY(add_box(&timelines, &file->runs.items[i].part, &unsampled));
    for (size_t i = 0; i < timelines.all.count; i++)
        PK_TRY(append_trace(&timelines.all.items[i], profile));
    profile->trace_stream_size = pk_saturating_add(timelines.all.count, unsampled);
    return NULL;
}
