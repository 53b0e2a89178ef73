#include "sample/copy.h"

#include <inttypes.h>

static struct pk_error *allocate_unset(uint32_t **numbers, size_t count) {
    PK_TRY(pk_allocate(numbers, count));
    for (size_t i = 0; i < count; i++)
        (*numbers)[i] = PK_NONE;
    return NULL;
}

struct pk_error *pk_sample_copier_init(struct pk_sample_copier *copier, struct pk_sample *to,
                                       const struct pk_sample *from) {
    *copier = (struct pk_sample_copier){.to = to, .from = from, .weight = 1};
    PK_TRY(allocate_unset(&copier->names, pk_sample_name_count(from)));
    return allocate_unset(&copier->paths, from->nodes.count);
}

void pk_sample_copier_deinit(struct pk_sample_copier *copier) {
    free(copier->names);
    free(copier->paths);
    pk_vector_deinit(&copier->conflicts);
    *copier = (struct pk_sample_copier){0};
}

struct pk_error *pk_sample_copy_name(struct pk_sample_copier *copier, uint32_t name,
                                     uint32_t *copy) {
    if (copier->names[name] == PK_NONE)
        PK_TRY(pk_intern(&copier->to->names, copier->from->names.strings.items[name],
                         &copier->names[name]));
    *copy = copier->names[name];
    return NULL;
}

struct pk_error *pk_sample_copy_path(struct pk_sample_copier *copier, uint32_t source,
                                     uint64_t frames, uint32_t *target) {
    const struct pk_sample_node *const frame = &copier->from->nodes.items[source];
    const bool is_whole = frames >= frame->frames;
    if (is_whole && copier->paths[source] != PK_NONE) {
        *target = copier->paths[source];
        return NULL;
    }
    uint32_t name, caller = PK_NONE;
    PK_TRY(pk_sample_copy_name(copier, frame->name, &name));
    if (frames > 1 && frame->parent != PK_NONE)
        PK_TRY(pk_sample_copy_path(copier, frame->parent, frames - 1, &caller));
    PK_TRY(pk_sample_child(copier->to, caller, caller == PK_NONE ? 0 : frame->site, name,
                           PK_SAMPLE_CALLED, target));
    if (is_whole)
        copier->paths[source] = *target;
    return NULL;
}

static uint64_t weighted(const struct pk_sample_copier *copier, uint32_t target, uint64_t count) {
    uint64_t product;
    if (PK_LIKELY(!__builtin_mul_overflow(count, copier->weight, &product)))
        return product;
    copier->to->nodes.items[target].is_saturated = true;
    return UINT64_MAX;
}

/* The first of the rows from `low` up to `high` that is at or past `site`. */
static size_t seek_site(const struct pk_sample_row *rows, size_t low, size_t high, uint64_t site) {
    if (low < high && rows[low].site >= site)
        return low;
    while (low < high) {
        const size_t middle = low + ((high - low) / 2);
        if (rows[middle].site < site)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Runs of one program mostly hit the same lines, and those are summed in place. */
static struct pk_error *copy_lines(struct pk_sample_copier *copier, uint32_t source,
                                   uint32_t target) {
    const struct pk_sample_rows lines = pk_sample_rows(copier->from, PK_SAMPLE_LINES, source);
    struct pk_sample_table *const table = &copier->to->tables[PK_SAMPLE_LINES];
    PK_TRY(pk_vector_reserve(&table->rows, lines.count));
    struct pk_sample_row *const rows = table->rows.items;
    const bool is_sorted = target < table->sorted_nodes;
    size_t next = is_sorted ? table->starts[target] : 0;
    const size_t end = is_sorted ? table->starts[target + 1] : 0;
    for (size_t i = 0; i < lines.count; i++) {
        const uint64_t site = lines.items[i].site;
        const uint64_t count = weighted(copier, target, lines.items[i].count);
        next = seek_site(rows, next, end, site);
        if (next < end && rows[next].site == site)
            pk_sample_accumulate(&copier->to->nodes.items[target], &rows[next++].count, count);
        else
            rows[table->rows.count++] = (struct pk_sample_row){site, count, target, PK_NONE};
    }
    return NULL;
}

static struct pk_error *copy_named_rows(struct pk_sample_copier *copier,
                                        enum pk_sample_table_kind kind, uint32_t source,
                                        uint32_t target) {
    const struct pk_sample_rows rows = pk_sample_rows(copier->from, kind, source);
    for (size_t i = 0; i < rows.count; i++) {
        struct pk_sample_row row = {rows.items[i].site,
                                    weighted(copier, target, rows.items[i].count), target};
        PK_TRY(pk_sample_copy_name(copier, rows.items[i].name, &row.name));
        PK_TRY(pk_sample_add_row(copier->to, kind, row));
    }
    return NULL;
}

struct pk_error *pk_sample_copy_rows(struct pk_sample_copier *copier, uint32_t source,
                                     uint32_t target) {
    struct pk_sample_node *const to = &copier->to->nodes.items[target];
    to->has_profile = true;
    to->is_saturated = to->is_saturated || copier->from->nodes.items[source].is_saturated;
    PK_TRY(copy_lines(copier, source, target));
    PK_TRY(copy_named_rows(copier, PK_SAMPLE_CALLS, source, target));
    return copy_named_rows(copier, PK_SAMPLE_VTABLES, source, target);
}

struct pk_error *pk_sample_copy_tree(struct pk_sample_copier *copier, uint32_t source,
                                     uint32_t target) {
    const struct pk_sample_node *const from = &copier->from->nodes.items[source];
    struct pk_sample_node *const to = &copier->to->nodes.items[target];
    if (to->checksum && to->checksum != from->checksum)
        return pk_vector_push(&copier->conflicts, (struct pk_pair){source, target});
    to->checksum = from->checksum;
    if (!to->has_profile)
        to->attributes = from->attributes;
    pk_sample_add_totals(copier->to, target, weighted(copier, target, from->total),
                         weighted(copier, target, from->head));
    PK_TRY(pk_sample_copy_rows(copier, source, target));

    const struct pk_sample_nodes inlinees = pk_sample_inlinees(copier->from, source);
    for (size_t i = 0; i < inlinees.count; i++) {
        const struct pk_sample_node *const inlinee = &copier->from->nodes.items[inlinees.items[i]];
        uint32_t name, copy;
        PK_TRY(pk_sample_copy_name(copier, inlinee->name, &name));
        PK_TRY(pk_sample_child(copier->to, target, inlinee->site, name, PK_SAMPLE_INLINED, &copy));
        PK_TRY(pk_sample_copy_tree(copier, inlinees.items[i], copy));
    }
    return NULL;
}

struct pk_error *pk_sample_copy_function(struct pk_sample_copier *copier, uint32_t source) {
    uint32_t target;
    PK_TRY(pk_sample_copy_path(copier, source, PK_SAMPLE_MOST_FRAMES, &target));
    return pk_sample_copy_tree(copier, source, target);
}

struct pk_error *pk_sample_warn_of_conflict(const struct pk_sample_copier *copier, size_t index,
                                            const char *source_path, const char *target_path,
                                            const struct pk_reporter *reporter) {
    const struct pk_pair conflict = copier->conflicts.items[index];
    const struct pk_sample_node *const source = &copier->from->nodes.items[conflict.key];
    PK_CLEANUP(pk_writer_deinit) struct pk_writer context = {0};
    pk_sample_print_context(&context, copier->from, (uint32_t)conflict.key);
    PK_TRY(pk_writer_flush(&context));
    const struct pk_str name = pk_bytes_as_str(pk_writer_bytes(&context));
    pk_warn(reporter,
            pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(source_path),
                         "use profiles of one build, and compile with "
                         "-funique-internal-linkage-names if static functions share a name",
                         "%.*s: Function hash mismatch: checksum %" PRIu64 ", but %" PRIu64
                         " in %s; its %" PRIu64 " samples are left out",
                         PK_STR_ARG(name), source->checksum,
                         copier->to->nodes.items[conflict.value].checksum,
                         target_path ? target_path : "another context", source->total));
    return NULL;
}

double pk_sample_total(const struct pk_sample *profile) {
    double total = 0;
    for (size_t i = 0; i < profile->functions.count; i++)
        total += (double)profile->nodes.items[profile->functions.items[i]].total;
    return total;
}

double pk_sample_conflict_share(const struct pk_sample_copier *copier) {
    const struct pk_sample *const from = copier->from;
    double left_out = 0;
    for (size_t i = 0; i < copier->conflicts.count; i++)
        left_out += (double)from->nodes.items[copier->conflicts.items[i].key].total;
    if (left_out <= 0)
        return 0;
    const double total = pk_sample_total(from);
    return left_out < total ? left_out / total : 1;
}

struct pk_error *pk_sample_warn_of_conflicts(const struct pk_sample_copier *copier,
                                             const struct pk_reporter *reporter) {
    for (size_t i = 0; i < copier->conflicts.count; i++)
        PK_TRY(pk_sample_warn_of_conflict(copier, i, NULL, NULL, reporter));
    copier->to->left_out_share += pk_sample_conflict_share(copier);
    return NULL;
}

struct pk_error *pk_sample_replace(struct pk_sample *profile, struct pk_sample *rebuilt) {
    PK_TRY(pk_sample_freeze(rebuilt));
    rebuilt->traits = profile->traits;
    rebuilt->left_out_share += profile->left_out_share;
    rebuilt->symbols = profile->symbols;
    profile->symbols = (struct pk_interner){0};
    pk_sample_move(profile, rebuilt);
    return NULL;
}
