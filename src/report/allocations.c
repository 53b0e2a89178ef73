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

/* A record lists a context once for each of its frames that the allocation was inlined into. */
static size_t listings_in(const struct pk_memprof *heap, uint64_t guid, uint32_t node) {
    size_t count = 0;
    for (bool is_inlined = true; is_inlined && node != PK_NONE;
         node = heap->nodes.items[node].caller) {
        count += pk_memprof_place_of(heap, node)->guid == guid;
        is_inlined = pk_memprof_place_of(heap, node)->is_inlined;
    }
    return count;
}

static struct pk_error *add_context(struct pk_allocations *allocations, struct pk_map *numbers,
                                    const struct pk_memprof_context *context) {
    if (!pk_map_find(numbers, context->stack)) {
        PK_TRY(pk_map_insert(numbers, context->stack, allocations->count));
        PK_TRY(
            pk_vector_push(allocations, (struct pk_allocation){context->stack, .is_cold = true}));
    }
    struct pk_allocation *const sum = &allocations->items[*pk_map_find(numbers, context->stack)];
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
    for (size_t i = 0; i < heap->records.count; i++) {
        const struct pk_memprof_record *const record = &heap->records.items[i];
        for (size_t j = 0, step; j < record->contexts.count; j += step) {
            const struct pk_memprof_context *const context =
                &heap->contexts.items[record->contexts.items[j]];
            const bool is_innermost =
                pk_memprof_place_of(heap, context->stack)->guid == record->guid;
            step = is_innermost ? listings_in(heap, record->guid, context->stack) : 1;
            if (is_innermost)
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
