#include "report/allocations.h"

#include <inttypes.h>
#include <stdio.h>

/* For a name that neither the profile nor a binary tells. */
struct label {
    char text[sizeof "0x" + 16];
};

static struct pk_str name_of(const struct pk_memprof *heap, uint32_t node, struct label *label) {
    const uint64_t guid = pk_memprof_place_of(heap, node)->guid;
    const struct pk_str name = pk_memprof_name(heap, guid);
    snprintf(label->text, sizeof label->text, "0x%" PRIx64, guid);
    return name.size && !memchr(name.data, 0, name.size) ? name : pk_str_of(label->text);
}

/* How often a function is among the frames that an allocation was inlined into. */
static size_t frames_of(const struct pk_memprof *heap, uint64_t guid, uint32_t node) {
    size_t count = 0;
    for (bool is_inlined = true; is_inlined && node != PK_NONE;
         node = heap->nodes.items[node].caller) {
        count += pk_memprof_place_of(heap, node)->guid == guid;
        is_inlined = pk_memprof_place_of(heap, node)->is_inlined;
    }
    return count;
}

/* A raw profile repeats a context in a record for each such frame. YAML need not. */
static size_t listings_at(const struct pk_memprof *heap, const struct pk_memprof_record *record,
                          size_t first) {
    const struct pk_memprof_context *const context =
        &heap->contexts.items[record->contexts.items[first]];
    const size_t most =
        pk_min(frames_of(heap, record->guid, context->stack), record->contexts.count - first);
    size_t count = 1;
    for (; count < most; count++) {
        const struct pk_memprof_context *const next =
            &heap->contexts.items[record->contexts.items[first + count]];
        if (next->stack != context->stack ||
            memcmp(next->fields, context->fields, sizeof next->fields) != 0)
            break;
    }
    return count;
}

/*
 * Several records may list a stack, and only one must count: that of its innermost function, or if
 * that does not list it, the first. `owners` is by node, and gets the record's number plus one.
 */
static void choose_owners(const struct pk_memprof *heap, uint32_t *owners) {
    for (uint32_t i = 0; i < heap->records.count; i++) {
        const struct pk_memprof_record *const record = &heap->records.items[i];
        for (size_t j = 0; j < record->contexts.count; j++) {
            const uint32_t stack = heap->contexts.items[record->contexts.items[j]].stack;
            if (!owners[stack] || pk_memprof_place_of(heap, stack)->guid == record->guid)
                owners[stack] = i + 1;
        }
    }
}

static struct pk_error *add_context(struct pk_allocations *allocations, struct pk_map *numbers,
                                    const struct pk_memprof_context *context) {
    const uint64_t *const known = pk_map_find(numbers, context->stack);
    const size_t number = known ? *known : allocations->count;
    if (number >= allocations->count) {
        PK_TRY(pk_map_insert(numbers, context->stack, number));
        PK_TRY(
            pk_vector_push(allocations, (struct pk_allocation){context->stack, .is_cold = true}));
    }
    struct pk_allocation *const sum = &allocations->items[number];
    sum->is_cold &= pk_memprof_is_cold(context);
    sum->count = pk_saturating_add(sum->count, context->fields[PK_MEMPROF_ALLOCATIONS]);
    sum->bytes = pk_saturating_add(sum->bytes, context->fields[PK_MEMPROF_BYTES]);
    sum->lifetime = pk_saturating_add(sum->lifetime, context->fields[PK_MEMPROF_LIFETIME]);
    sum->accesses = pk_saturating_add(sum->accesses, context->fields[PK_MEMPROF_ACCESSES]);
    sum->density = pk_saturating_add(sum->density, context->fields[PK_MEMPROF_DENSITY]);
    return NULL;
}

struct pk_error *pk_list_allocations(const struct pk_memprof *heap,
                                     struct pk_allocations *allocations) {
    PK_CLEANUP(pk_map_deinit) struct pk_map numbers = {0};
    PK_AUTO_FREE uint32_t *owners = NULL;
    PK_TRY(pk_allocate(&owners, heap->nodes.count));
    choose_owners(heap, owners);
    for (size_t i = 0; i < heap->records.count; i++) {
        const struct pk_memprof_record *const record = &heap->records.items[i];
        for (size_t j = 0; j < record->contexts.count; j += listings_at(heap, record, j)) {
            const struct pk_memprof_context *const context =
                &heap->contexts.items[record->contexts.items[j]];
            if (owners[context->stack] == i + 1)
                PK_TRY(add_context(allocations, &numbers, context));
        }
    }
    return NULL;
}

static uint64_t site_of(const struct pk_memprof *heap, uint32_t node) {
    return pk_site(pk_memprof_place_of(heap, node)->line_offset,
                   pk_memprof_place_of(heap, node)->column);
}

static void print_site(uint64_t site, enum pk_site_role role, struct pk_writer *out) {
    (void)role;
    pk_write_format(out, "line +%" PRIu32 ", column %" PRIu32, pk_site_line(site),
                    pk_site_discriminator(site));
}

struct pk_error *pk_count_allocations(const struct pk_memprof *heap, struct pk_sample *counts,
                                      struct pk_legend *legend) {
    *legend = (struct pk_legend){"MemProf heap profile", "bytes", "allocation sites",
                                 .targets_are_values = true, .print_site = print_site};
    counts->traits.has_contexts = true;
    PK_AUTO_FREE struct pk_allocations allocations = {0};
    PK_TRY(pk_list_allocations(heap, &allocations));
    PK_AUTO_FREE bool *is_used = NULL;
    PK_AUTO_FREE uint32_t *nodes = NULL;
    PK_TRY(pk_allocate(&is_used, heap->nodes.count));
    PK_TRY(pk_allocate(&nodes, heap->nodes.count));
    for (size_t i = 0; i < allocations.count; i++)
        for (uint32_t node = allocations.items[i].stack; node != PK_NONE && !is_used[node];
             node = heap->nodes.items[node].caller)
            is_used[node] = true;
    for (uint32_t node = 0; node < heap->nodes.count; node++) {
        if (!is_used[node])
            continue;
        const uint32_t caller = heap->nodes.items[node].caller;
        struct label label;
        uint32_t name;
        PK_TRY(pk_sample_name(counts, name_of(heap, node, &label), &name));
        PK_TRY(caller == PK_NONE ? pk_sample_root(counts, name, &nodes[node])
                                 : pk_sample_child(counts, nodes[caller], site_of(heap, caller),
                                                   name, PK_SAMPLE_CALLED, &nodes[node]));
        if (pk_memprof_place_of(heap, node)->is_inlined)
            counts->nodes.items[nodes[node]].attributes |= PK_SAMPLE_WAS_INLINED;
    }
    for (size_t i = 0; i < allocations.count; i++) {
        const struct pk_allocation *const allocation = &allocations.items[i];
        const uint32_t node = nodes[allocation->stack];
        pk_sample_add_totals(counts, node, allocation->bytes, 0);
        PK_TRY(
            pk_sample_add_line(counts, node, site_of(heap, allocation->stack), allocation->bytes));
    }
    return NULL;
}

void pk_put_allocation_stack(const struct pk_memprof *heap, uint32_t stack, struct pk_page *page) {
    pk_page_begin_list(page);
    for (; stack != PK_NONE; stack = heap->nodes.items[stack].caller) {
        struct label label;
        pk_page_symbol(page, name_of(heap, stack, &label));
        pk_page_count(page, pk_memprof_place_of(heap, stack)->line_offset);
    }
    pk_page_end_list(page);
}
