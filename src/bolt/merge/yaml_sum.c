#include "bolt/merge/yaml_sum.h"

#include "base/number.h"

static void scale(uint64_t *count, uint64_t weight) {
    *count = pk_saturating_multiply(*count, weight);
}

static void add(uint64_t *sum, uint64_t count) { *sum = pk_saturating_add(*sum, count); }

void pk_yaml_function_scale(struct pk_yaml_function *function, uint64_t weight) {
    scale(&function->executions, weight);
    scale(&function->external_entries, weight);
    for (size_t i = 0; i < function->blocks.count; i++) {
        scale(&function->blocks.items[i].executions, weight);
        scale(&function->blocks.items[i].samples, weight);
    }
    for (size_t i = 0; i < function->calls.count; i++) {
        scale(&function->calls.items[i].count, weight);
        scale(&function->calls.items[i].mispredicted, weight);
    }
    for (size_t i = 0; i < function->successors.count; i++) {
        scale(&function->successors.items[i].count, weight);
        scale(&function->successors.items[i].mispredicted, weight);
    }
}

bool pk_yaml_function_is_saturated(const struct pk_yaml_function *function) {
    uint64_t most = function->executions;
    for (size_t i = 0; i < function->blocks.count; i++)
        most = pk_max(
            most, pk_max(function->blocks.items[i].executions, function->blocks.items[i].samples));
    for (size_t i = 0; i < function->calls.count; i++)
        most = pk_max(most, function->calls.items[i].count);
    for (size_t i = 0; i < function->successors.count; i++)
        most = pk_max(most, function->successors.items[i].count);
    return most == UINT64_MAX;
}

/* A block and the function that holds its lists. */
struct side {
    const struct pk_yaml_function *function;
    const struct pk_yaml_block *block;
};

/* Copies one of a block's lists to the end of the same array of `result`. */
#define COPY_LIST(result, side, array)                                                             \
    ((side).block->array.count                                                                     \
         ? pk_vector_append(&(result)->array,                                                      \
                            (side).function->array.items + (side).block->array.first,              \
                            (side).block->array.count)                                             \
         : NULL)

static struct pk_yaml_range range_between(size_t first, size_t end) {
    return (struct pk_yaml_range){(uint32_t)first, (uint32_t)(end - first)};
}

static int compare_successors(const void *first, const void *second) {
    const struct pk_yaml_successor *const a = first, *const b = second;
    return pk_compare(a->block, b->block);
}

static struct pk_error *sum_successors(struct pk_yaml_function *result, struct side a,
                                       struct side b, struct pk_yaml_range *range) {
    const size_t first = result->successors.count;
    PK_TRY(COPY_LIST(result, a, successors));
    PK_TRY(COPY_LIST(result, b, successors));
    struct pk_yaml_successor *const items = result->successors.items;
    const size_t end = result->successors.count, half = a.block->successors.count;

    /* BOLT lists all of a block's successors in one order, which is worth keeping. */
    bool are_alike = half == b.block->successors.count;
    for (size_t i = first; are_alike && i < first + half; i++)
        are_alike = items[i].block == items[i + half].block;
    if (!are_alike && half && b.block->successors.count)
        qsort(items + first, end - first, sizeof *items, compare_successors);

    size_t kept = first;
    for (size_t i = first; i < end; i++) {
        struct pk_yaml_successor *twin = NULL;
        if (are_alike && i >= first + half)
            twin = &items[i - half];
        else if (!are_alike && kept > first && items[kept - 1].block == items[i].block)
            twin = &items[kept - 1];
        if (twin) {
            add(&twin->count, items[i].count);
            add(&twin->mispredicted, items[i].mispredicted);
        } else {
            items[kept++] = items[i];
        }
    }
    result->successors.count = kept;
    *range = range_between(first, kept);
    return NULL;
}

/* Puts a call that ran before a mere probe, and one with a probe before its twin without. */
static int compare_calls(const void *first, const void *second) {
    const struct pk_yaml_call *const a = first, *const b = second;
    const uint64_t keys[][2] = {{a->offset, b->offset},
                                {!a->count && !a->callee, !b->count && !b->callee},
                                {a->callee, b->callee},
                                {a->entry, b->entry},
                                {b->probe, a->probe},
                                {a->probe_node, b->probe_node},
                                {a->is_indirect, b->is_indirect}};
    for (size_t i = 0; i < PK_COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return pk_compare(keys[i][0], keys[i][1]);
    return 0;
}

/*
 * Folds `call` into the one sorted before it, if they are the same. An entry that only holds a
 * probe must go once the call has run, or BOLT could take its zero for the call's count.
 */
static bool fold_call(struct pk_yaml_call *before, const struct pk_yaml_call *call) {
    const bool is_placeholder = !call->count && !call->callee;
    const bool has_same_target = before->callee == call->callee && before->entry == call->entry;
    const bool has_other_probe =
        before->probe && call->probe &&
        (before->probe != call->probe || before->probe_node != call->probe_node);
    if (before->offset != call->offset || has_other_probe || !(has_same_target || is_placeholder))
        return false;
    add(&before->count, call->count);
    add(&before->mispredicted, call->mispredicted);
    if (!before->probe) {
        before->probe = call->probe;
        before->probe_node = call->probe_node;
        before->is_indirect = call->is_indirect;
    }
    return true;
}

static struct pk_error *sum_calls(struct pk_yaml_function *result, struct side a, struct side b,
                                  struct pk_yaml_range *range) {
    const size_t first = result->calls.count;
    PK_TRY(COPY_LIST(result, a, calls));
    PK_TRY(COPY_LIST(result, b, calls));
    if (a.block->calls.count && b.block->calls.count) {
        struct pk_yaml_call *const items = result->calls.items;
        const size_t end = result->calls.count;
        qsort(items + first, end - first, sizeof *items, compare_calls);
        result->calls.count = first + 1;
        for (size_t i = first + 1; i < end; i++)
            if (!fold_call(&items[result->calls.count - 1], &items[i]))
                items[result->calls.count++] = items[i];
    }
    *range = range_between(first, result->calls.count);
    return NULL;
}

static struct pk_error *copy_numbers(struct pk_yaml_function *result,
                                     const struct pk_yaml_function *source,
                                     struct pk_yaml_range *range) {
    const size_t first = result->numbers.count;
    if (range->count)
        PK_TRY(
            pk_vector_append(&result->numbers, source->numbers.items + range->first, range->count));
    range->first = (uint32_t)first;
    return NULL;
}

/* A block's probes are a fact about the binary, so one side's are enough. */
static struct pk_error *copy_probes(struct pk_yaml_function *result, struct side side,
                                    struct pk_yaml_block *block) {
    const size_t first = result->probes.count, first_flat = result->flat_probes.count;
    PK_TRY(COPY_LIST(result, side, probes));
    PK_TRY(COPY_LIST(result, side, flat_probes));
    block->probes = range_between(first, result->probes.count);
    block->flat_probes = range_between(first_flat, result->flat_probes.count);
    for (size_t i = first; i < result->probes.count; i++) {
        struct pk_yaml_probes *const probes = &result->probes.items[i];
        PK_TRY(copy_numbers(result, side.function, &probes->nodes));
        PK_TRY(copy_numbers(result, side.function, &probes->block_ids));
        PK_TRY(copy_numbers(result, side.function, &probes->call_ids));
        PK_TRY(copy_numbers(result, side.function, &probes->indirect_call_ids));
    }
    return NULL;
}

/* `b` may be empty. */
static struct pk_error *sum_blocks(struct pk_yaml_function *result, struct side a, struct side b) {
    struct pk_yaml_block block = *a.block;
    add(&block.executions, b.block->executions);
    add(&block.samples, b.block->samples);
    PK_TRY(sum_successors(result, a, b, &block.successors));
    PK_TRY(sum_calls(result, a, b, &block.calls));
    PK_TRY(
        copy_probes(result, a.block->probes.count || a.block->flat_probes.count ? a : b, &block));
    return pk_vector_push(&result->blocks, block);
}

struct pk_error *pk_yaml_function_add(struct pk_yaml_function *sum,
                                      const struct pk_yaml_function *added) {
    const struct pk_yaml_function *const described = sum->nodes.count || sum->guid ? sum : added;
    PK_CLEANUP(pk_yaml_function_deinit)
    struct pk_yaml_function result = {
        .hash = sum->hash,
        .executions = pk_saturating_add(sum->executions, added->executions),
        .external_entries = pk_saturating_add(sum->external_entries, added->external_entries),
        .guid = described->guid,
        .checksum = described->checksum,
        .id = sum->id,
        .block_total = sum->block_total,
    };
    PK_TRY(pk_vector_append(&result.nodes, described->nodes.items, described->nodes.count));

    const struct pk_yaml_block none = {.id = UINT32_MAX};
    for (size_t i = 0, j = 0; i < sum->blocks.count || j < added->blocks.count;) {
        const struct side a = {sum, i < sum->blocks.count ? &sum->blocks.items[i] : &none};
        const struct side b = {added, j < added->blocks.count ? &added->blocks.items[j] : &none};
        const struct side missing = {sum, &none};
        PK_TRY(sum_blocks(&result, a.block->id <= b.block->id ? a : b,
                          a.block->id == b.block->id ? b : missing));
        i += a.block->id <= b.block->id;
        j += b.block->id <= a.block->id;
    }
    const struct pk_yaml_function old = *sum;
    *sum = result;
    result = old;
    return NULL;
}
