#include "instr/memprof/profile.h"

#include "base/number.h"

const struct pk_memprof_field_facts pk_memprof_fields[PK_MEMPROF_FIELDS] = {
    {"AllocCount", 4, PK_MEMPROF_SUM},
    {"TotalAccessCount", 8, PK_MEMPROF_SUM},
    {"MinAccessCount", 8, PK_MEMPROF_LEAST},
    {"MaxAccessCount", 8, PK_MEMPROF_MOST},
    {"TotalSize", 8, PK_MEMPROF_SUM},
    {"MinSize", 4, PK_MEMPROF_LEAST},
    {"MaxSize", 4, PK_MEMPROF_MOST},
    {"AllocTimestamp", 4, PK_MEMPROF_LATEST},
    {"DeallocTimestamp", 4, PK_MEMPROF_LATEST},
    {"TotalLifetime", 8, PK_MEMPROF_SUM},
    {"MinLifetime", 4, PK_MEMPROF_LEAST},
    {"MaxLifetime", 4, PK_MEMPROF_MOST},
    {"AllocCpuId", 4, PK_MEMPROF_LATEST},
    {"DeallocCpuId", 4, PK_MEMPROF_LATEST},
    {"NumMigratedCpu", 4, PK_MEMPROF_SUM},
    {"NumLifetimeOverlaps", 4, PK_MEMPROF_SUM},
    {"NumSameAllocCpu", 4, PK_MEMPROF_SUM},
    {"NumSameDeallocCpu", 4, PK_MEMPROF_SUM},
    {"DataTypeId", 8, PK_MEMPROF_FIRST},
    {"TotalAccessDensity", 8, PK_MEMPROF_SUM},
    {"MinAccessDensity", 4, PK_MEMPROF_LEAST},
    {"MaxAccessDensity", 4, PK_MEMPROF_MOST},
    {"TotalLifetimeAccessDensity", 8, PK_MEMPROF_SUM},
    {"MinLifetimeAccessDensity", 4, PK_MEMPROF_LEAST},
    {"MaxLifetimeAccessDensity", 4, PK_MEMPROF_MOST},
    {"AccessHistogramSize", 4, PK_MEMPROF_MOST},
    {"AccessHistogram", 8, PK_MEMPROF_FIRST},
};

struct pk_error *pk_memprof_place(struct pk_memprof *heap, struct pk_memprof_place place,
                                  uint32_t *number) {
    const uint64_t hash = pk_hash_pair(place.guid + place.is_inlined,
                                       (uint64_t)place.line_offset << 32 | place.column);
    for (struct pk_lookup at = pk_index_lookup(&heap->place_index, hash); pk_lookup_next(&at);) {
        const struct pk_memprof_place *const known = &heap->places.items[at.row];
        *number = at.row;
        if (known->guid == place.guid && known->line_offset == place.line_offset &&
            known->column == place.column && known->is_inlined == place.is_inlined)
            return NULL;
    }
    *number = (uint32_t)heap->places.count;
    PK_TRY(pk_vector_push(&heap->places, place));
    return pk_index_insert(&heap->place_index, hash, *number);
}

struct pk_error *pk_memprof_push(struct pk_memprof *heap, uint32_t place, struct pk_place where,
                                 uint32_t *stack) {
    const uint32_t caller = *stack;
    const uint64_t key = (uint64_t)caller << 32 | place;
    const uint64_t *const known = pk_map_find(&heap->node_numbers, key);
    *stack = (uint32_t)(known ? *known : heap->nodes.count);
    if (known)
        return NULL;
    const uint32_t depth = caller == PK_NONE ? 1 : heap->nodes.items[caller].depth + 1;
    if (depth > PK_MEMPROF_MOST_FRAMES)
        return pk_error_new(PK_ERROR_LIMIT, where, "check that the file is not damaged",
                            "a call stack has over %d frames", PK_MEMPROF_MOST_FRAMES);
    PK_TRY(pk_vector_push(&heap->nodes, (struct pk_memprof_node){place, caller, depth}));
    return pk_map_insert(&heap->node_numbers, key, *stack);
}

struct pk_error *pk_memprof_record(struct pk_memprof *heap, uint64_t guid, uint32_t *number) {
    const uint64_t *const known = pk_map_find(&heap->record_numbers, guid);
    *number = (uint32_t)(known ? *known : heap->records.count);
    if (known)
        return NULL;
    PK_TRY(pk_vector_push(&heap->records, (struct pk_memprof_record){guid}));
    return pk_map_insert(&heap->record_numbers, guid, *number);
}

/* The call's list moves to the end of the pool, where it can grow. */
static struct pk_error *add_callees(struct pk_memprof *heap, struct pk_memprof_call *call,
                                    const uint64_t *callees, size_t count) {
    PK_CLEANUP(pk_map_deinit) struct pk_map all = {0};
    for (size_t i = 0; i < call->callee_count; i++)
        PK_TRY(pk_map_add(&all, heap->callees.items[call->first_callee + i], 0));
    for (size_t i = 0; i < count; i++)
        PK_TRY(pk_map_add(&all, callees[i], 0));
    if (all.pairs.count == call->callee_count)
        return NULL;
    call->first_callee = (uint32_t)heap->callees.count;
    call->callee_count = (uint32_t)all.pairs.count;
    for (size_t i = 0; i < all.pairs.count; i++)
        PK_TRY(pk_vector_push(&heap->callees, all.pairs.items[i].key));
    return NULL;
}

struct pk_error *pk_memprof_add_call(struct pk_memprof *heap, uint32_t record, uint32_t stack,
                                     const uint64_t *callees, size_t callee_count) {
    struct pk_memprof_record *const to = &heap->records.items[record];
    const uint64_t key = (uint64_t)record << 32 | stack;
    const uint64_t *const known = pk_map_find(&heap->call_numbers, key);
    const size_t number = known ? *known : to->calls.count;
    if (!known) {
        PK_TRY(pk_vector_push(&to->calls, (struct pk_memprof_call){stack}));
        PK_TRY(pk_map_insert(&heap->call_numbers, key, number));
    }
    return callee_count ? add_callees(heap, &to->calls.items[number], callees, callee_count) : NULL;
}

struct pk_error *pk_memprof_add_name(struct pk_memprof *heap, uint64_t guid, struct pk_str name) {
    if (pk_map_find(&heap->name_numbers, guid))
        return NULL;
    uint32_t number;
    PK_TRY(pk_intern(&heap->names, name, &number));
    return pk_map_insert(&heap->name_numbers, guid, number);
}

struct pk_str pk_memprof_name(const struct pk_memprof *heap, uint64_t guid) {
    const uint64_t *const number = pk_map_find(&heap->name_numbers, guid);
    return number ? heap->names.strings.items[*number] : (struct pk_str){0};
}

struct pk_error *pk_memprof_add_datum(struct pk_memprof_data *data, struct pk_str name,
                                      uint64_t hash, uint64_t accesses,
                                      struct pk_memprof_datum **datum) {
    const bool is_literal = !name.size;
    uint32_t text = 0;
    if (!is_literal)
        PK_TRY(pk_intern(&data->texts, name, &text));
    const uint64_t id = is_literal ? hash : text;
    const uint64_t *const known = pk_map_find(&data->numbers[is_literal], id);
    const size_t number = known ? *known : data->sampled.count;
    if (!known) {
        PK_TRY(pk_vector_push(&data->sampled, (struct pk_memprof_datum){id, is_literal}));
        PK_TRY(pk_map_insert(&data->numbers[is_literal], id, number));
    }
    *datum = &data->sampled.items[number];
    (*datum)->accesses = pk_saturating_add((*datum)->accesses, accesses);
    return NULL;
}

struct pk_error *pk_memprof_add_location(struct pk_memprof_data *data,
                                         struct pk_memprof_datum *datum, struct pk_str file,
                                         uint32_t line) {
    uint32_t text;
    PK_TRY(pk_intern(&data->texts, file, &text));
    return pk_vector_push(&datum->locations, (struct pk_pair){text, line});
}

bool pk_memprof_is_cold(const struct pk_memprof_context *context) {
    /* In single precision, so that a context on the border falls as it does in clang. */
    static const float most_density = 0.05F, least_milliseconds = 200000;
    const float count = (float)context->fields[PK_MEMPROF_ALLOCATIONS];
    return count > 0 && (float)context->fields[PK_MEMPROF_DENSITY] / count / 100 < most_density &&
           (float)context->fields[PK_MEMPROF_LIFETIME] / count >= least_milliseconds;
}

struct pk_error *pk_memprof_summarize(const struct pk_memprof *heap,
                                      struct pk_memprof_summary *summary) {
    *summary = (struct pk_memprof_summary){0};
    PK_AUTO_FREE bool *is_counted = NULL;
    PK_TRY(pk_allocate(&is_counted, heap->nodes.count));
    for (size_t i = 0; i < heap->contexts.count; i++) {
        const struct pk_memprof_context *const context = &heap->contexts.items[i];
        if (is_counted[context->stack])
            continue;
        is_counted[context->stack] = true;
        const bool is_cold = pk_memprof_is_cold(context);
        uint64_t *const largest = is_cold ? &summary->largest_cold : &summary->largest_warm;
        *largest = pk_max(*largest, context->fields[PK_MEMPROF_BYTES]);
        summary->contexts++;
        summary->cold_contexts += is_cold;
    }
    return NULL;
}

static void data_deinit(struct pk_memprof_data *data) {
    for (size_t i = 0; i < data->sampled.count; i++)
        pk_vector_deinit(&data->sampled.items[i].locations);
    pk_vector_deinit(&data->sampled);
    pk_interner_deinit(&data->texts);
    pk_map_deinit(&data->numbers[false]);
    pk_map_deinit(&data->numbers[true]);
    pk_interner_deinit(&data->cold_symbols);
    pk_map_deinit(&data->cold_literals);
}

void pk_memprof_deinit(struct pk_memprof *heap) {
    for (size_t i = 0; i < heap->records.count; i++) {
        pk_vector_deinit(&heap->records.items[i].contexts);
        pk_vector_deinit(&heap->records.items[i].calls);
    }
    pk_vector_deinit(&heap->records);
    pk_vector_deinit(&heap->places);
    pk_vector_deinit(&heap->nodes);
    pk_vector_deinit(&heap->contexts);
    pk_vector_deinit(&heap->callees);
    data_deinit(&heap->data);
    pk_vector_deinit(&heap->raw.mappings);
    pk_vector_deinit(&heap->raw.histogram_counts);
    pk_interner_deinit(&heap->names);
    pk_map_deinit(&heap->name_numbers);
    pk_index_deinit(&heap->place_index);
    pk_map_deinit(&heap->node_numbers);
    pk_map_deinit(&heap->record_numbers);
    pk_map_deinit(&heap->call_numbers);
    *heap = (struct pk_memprof){0};
}
