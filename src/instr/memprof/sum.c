#include "instr/memprof/sum.h"

#include "base/number.h"

/* The numbers that an addend's nodes have in the sum. */
static struct pk_error *copy_stacks(struct pk_memprof *sum, const struct pk_memprof *added,
                                    uint32_t *nodes) {
    PK_AUTO_FREE uint32_t *places = NULL;
    PK_TRY(pk_allocate(&places, added->places.count));
    for (size_t i = 0; i < added->places.count; i++)
        PK_TRY(pk_memprof_place(sum, added->places.items[i], &places[i]));
    for (size_t i = 0; i < added->nodes.count; i++) {
        const struct pk_memprof_node node = added->nodes.items[i];
        nodes[i] = node.caller == PK_NONE ? PK_NONE : nodes[node.caller];
        PK_TRY(pk_memprof_push(sum, places[node.place], PK_NOWHERE, &nodes[i]));
    }
    return NULL;
}

static uint64_t location_key(struct pk_pair location) {
    return location.key << 32 | location.value;
}

/* Only those that the sum lacks. */
static struct pk_error *copy_locations(struct pk_memprof_data *sum, struct pk_memprof_datum *to,
                                       const struct pk_memprof_data *added,
                                       const struct pk_memprof_datum *from) {
    PK_CLEANUP(pk_map_deinit) struct pk_map known = {0};
    for (size_t i = 0; i < to->locations.count; i++)
        PK_TRY(pk_map_add(&known, location_key(to->locations.items[i]), 0));
    for (size_t i = 0; i < from->locations.count; i++) {
        uint32_t file;
        PK_TRY(pk_intern(&sum->texts, added->texts.strings.items[from->locations.items[i].key],
                         &file));
        const struct pk_pair location = {file, from->locations.items[i].value};
        if (!pk_map_find(&known, location_key(location)))
            PK_TRY(pk_vector_push(&to->locations, location));
    }
    return NULL;
}

static struct pk_error *copy_data(struct pk_memprof_data *sum,
                                  const struct pk_memprof_data *added) {
    const struct pk_str *const texts = added->texts.strings.items;
    for (size_t i = 0; i < added->sampled.count; i++) {
        const struct pk_memprof_datum *const from = &added->sampled.items[i];
        struct pk_memprof_datum *to;
        PK_TRY(pk_memprof_add_datum(sum, from->is_literal ? (struct pk_str){0} : texts[from->id],
                                    from->id, from->accesses, &to));
        PK_TRY(copy_locations(sum, to, added, from));
    }
    for (size_t i = 0; i < added->cold_symbols.strings.count; i++)
        PK_TRY(pk_intern(&sum->cold_symbols, added->cold_symbols.strings.items[i], &(uint32_t){0}));
    for (size_t i = 0; i < added->cold_literals.pairs.count; i++)
        PK_TRY(pk_map_add(&sum->cold_literals, added->cold_literals.pairs.items[i].key, 0));
    return NULL;
}

struct pk_error *pk_memprof_add(struct pk_memprof *sum, struct pk_memprof *added) {
    if (!sum->is_present) {
        *sum = *added;
        *added = (struct pk_memprof){0};
        sum->raw.version = 0;
        return NULL;
    }
    sum->stored_fields |= added->stored_fields;
    sum->stored_version = (uint32_t)pk_max(sum->stored_version, added->stored_version);
    sum->indexed_version = (uint32_t)pk_max(sum->indexed_version, added->indexed_version);
    PK_AUTO_FREE uint32_t *nodes = NULL;
    PK_TRY(pk_allocate(&nodes, added->nodes.count));
    PK_TRY(copy_stacks(sum, added, nodes));

    const size_t first_context = sum->contexts.count;
    if (first_context + added->contexts.count >= PK_NONE)
        return pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "merge fewer runs",
                            "the heap profiles have over 2^32 contexts");
    PK_TRY(pk_vector_append(&sum->contexts, added->contexts.items, added->contexts.count));
    for (size_t i = first_context; i < sum->contexts.count; i++)
        sum->contexts.items[i].stack = nodes[sum->contexts.items[i].stack];
    for (size_t i = 0; i < added->records.count; i++) {
        const struct pk_memprof_record *const from = &added->records.items[i];
        uint32_t record;
        PK_TRY(pk_memprof_record(sum, from->guid, &record));
        for (size_t j = 0; j < from->contexts.count; j++)
            PK_TRY(pk_vector_push(&sum->records.items[record].contexts,
                                  (uint32_t)first_context + from->contexts.items[j]));
        for (size_t j = 0; j < from->calls.count; j++) {
            const struct pk_memprof_call call = from->calls.items[j];
            PK_TRY(pk_memprof_add_call(sum, record, nodes[call.stack],
                                       call.callee_count ? &added->callees.items[call.first_callee]
                                                         : NULL,
                                       call.callee_count));
        }
    }
    return copy_data(&sum->data, &added->data);
}

struct pk_error *pk_memprof_scale(struct pk_memprof *heap, const char *path, uint64_t weight) {
    for (size_t i = 0; weight > 1 && i < heap->contexts.count; i++) {
        for (size_t field = 0; field < PK_MEMPROF_FIELDS; field++) {
            uint64_t *const value = &heap->contexts.items[i].fields[field];
            /* Clang divides one sum by another, so a sum that stopped short would mislead it. */
            if (pk_memprof_fields[field].rule == PK_MEMPROF_SUM &&
                (__builtin_mul_overflow(*value, weight, value) ||
                 (pk_memprof_fields[field].size == 4 && *value > UINT32_MAX)))
                return pk_error_new(PK_ERROR_LIMIT, pk_in_file(path), "use a smaller weight",
                                    "with its weight, a context's %s overflows",
                                    pk_memprof_fields[field].name);
        }
    }
    for (size_t i = 0; i < heap->data.sampled.count; i++)
        heap->data.sampled.items[i].accesses =
            pk_saturating_multiply(heap->data.sampled.items[i].accesses, weight);
    return NULL;
}
