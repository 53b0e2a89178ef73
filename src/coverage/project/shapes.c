#include "coverage/project/shapes.h"

#include "base/map.h"
#include "base/number.h"

/* LLVM 18 brought this version, and began to mark what `if constexpr` discards. */
enum { FIRST_VERSION_TO_MARK_DISCARDED = 7 };

int pk_extent_compare(const struct pk_extent *a, const struct pk_extent *b) {
    const int order =
        pk_compare(pk_cov_position(a->line, a->column), pk_cov_position(b->line, b->column));
    return order ? order
                 : pk_compare(pk_cov_position(b->end_line, b->end_column),
                              pk_cov_position(a->end_line, a->end_column));
}

static uint64_t hash_extent(uint64_t hash, struct pk_extent extent) {
    return pk_hash_pair(pk_hash_pair(hash, pk_cov_position(extent.line, extent.column)),
                        pk_cov_position(extent.end_line, extent.end_column));
}

/* Where the body shows something: at its own place, or at the use of the macro that holds it. */
static struct pk_extent site_of(const struct pk_cov_function *function, uint32_t part,
                                uint64_t start, uint64_t end) {
    const uint32_t expansion = function->parts.items[part].outermost_expansion;
    return expansion == PK_NONE ? pk_extent_of(start, end)
                                : pk_extent_of(function->regions.items[expansion].start,
                                               function->regions.items[expansion].end);
}

/* A part that nothing in the body leads to has no place there. */
static bool is_under_body(const struct pk_cov_function *function, uint32_t part) {
    const uint32_t expansion = function->parts.items[part].outermost_expansion;
    return (expansion == PK_NONE ? part : function->regions.items[expansion].part) ==
           function->body;
}

static struct pk_error *list_branches(struct pk_shape_table *table,
                                      const struct pk_cov_function *function) {
    table->branches.count = 0;
    PK_TRY(pk_vector_reserve(&table->branches, function->branches.count));
    for (size_t i = 0; i < function->branches.count; i++) {
        const struct pk_cov_branch *const branch = &function->branches.items[i];
        if (is_under_body(function, branch->part))
            table->branches.items[table->branches.count++] = (struct pk_project_branch){
                site_of(function, branch->part, branch->start, branch->end),
                {branch->counts[true], branch->counts[false]},
                {!branch->is_folded[true], !branch->is_folded[false]}};
    }
    return NULL;
}

static void add_counts(struct pk_shape *sum, const struct pk_shape *shape) {
    for (uint32_t i = 0; i < sum->region_count; i++)
        sum->regions[i].count = pk_saturating_add(sum->regions[i].count, shape->regions[i].count);
    for (uint32_t i = 0; i < sum->branch_count; i++)
        pk_project_branch_add(&sum->branches[i], &shape->branches[i]);
    sum->count = pk_saturating_add(sum->count, shape->count);
    if (pk_shape_names_before(shape, sum)) {
        sum->binary = shape->binary;
        sum->name_md5 = shape->name_md5;
    }
}

static void *copy_of(struct pk_arena *arena, const void *items, size_t size) {
    void *const copy = pk_arena_allocate(arena, size + 1);
    return copy && size ? memcpy(copy, items, size) : copy;
}

/* `shape` borrows its lists, and lacks its extent and hash. */
static struct pk_error *add_shape(struct pk_shape_table *table, struct pk_shape shape) {
    shape.start = UINT64_MAX;
    shape.hash = (uint64_t)shape.source << 3 | (uint64_t)shape.is_body << 2 |
                 (uint64_t)shape.is_placeholder << 1 | shape.hides_no_code;
    for (uint32_t i = 0; i < shape.region_count; i++) {
        const struct pk_cov_region *const region = &shape.regions[i];
        shape.hash =
            pk_hash_pair(shape.hash + region->kind, pk_hash_u64(region->start) + region->end);
        if (region->kind != PK_COV_SKIPPED) {
            shape.start = pk_min(shape.start, region->start);
            shape.end = pk_max(shape.end, region->end);
        }
    }
    if (shape.start > shape.end || !pk_cov_line(shape.start))
        return NULL;
    for (uint32_t i = 0; i < shape.branch_count; i++)
        shape.hash = hash_extent(shape.hash, shape.branches[i].extent);
    for (struct pk_lookup at = pk_index_lookup(&table->index, shape.hash); pk_lookup_next(&at);) {
        struct pk_shape *const known = &table->shapes.items[at.row];
        if (known->hash == shape.hash && known->region_count == shape.region_count &&
            known->branch_count == shape.branch_count) {
            add_counts(known, &shape);
            return NULL;
        }
    }
    shape.regions =
        copy_of(&table->arena, shape.regions, shape.region_count * sizeof *shape.regions);
    shape.branches =
        copy_of(&table->arena, shape.branches, shape.branch_count * sizeof *shape.branches);
    if (!shape.regions || !shape.branches)
        return pk_error_no_memory();
    PK_TRY(pk_vector_push(&table->shapes, shape));
    return pk_index_insert(&table->index, shape.hash, table->shapes.count - 1);
}

static struct pk_error *sight(struct pk_arena *arena, const struct pk_cov_function *function,
                              const struct pk_cov_decision *seen,
                              struct pk_decision_sighting *sighting) {
    const size_t width = seen->condition_count + 1;
    struct pk_project_condition *const conditions =
        pk_arena_allocate(arena, width * sizeof *conditions);
    char *const vectors = pk_arena_allocate(arena, width * seen->vector_count + 1);
    if (!conditions || !vectors)
        return pk_error_no_memory();
    sighting->decision = (struct pk_project_decision){
        site_of(function, seen->part, seen->start, seen->end), conditions, seen->condition_count,
        vectors, seen->vector_count};
    sighting->hash = hash_extent(seen->start, sighting->decision.extent);
    for (uint32_t i = 0; i < seen->condition_count; i++) {
        const struct pk_cov_condition *const condition =
            &function->conditions.items[seen->first_condition + i];
        const struct pk_cov_branch *const branch = &function->branches.items[condition->branch];
        conditions[i] = (struct pk_project_condition){
            site_of(function, branch->part, branch->start, branch->end), condition->is_folded};
        sighting->hash = hash_extent(sighting->hash, conditions[i].extent);
    }
    for (uint32_t i = 0; i < seen->vector_count; i++) {
        const uint8_t *const truths = pk_cov_test_vector(function, seen, i);
        char *const vector = vectors + i * width;
        for (uint32_t j = 0; j < seen->condition_count; j++)
            vector[j] = PK_TRUTH_LETTERS[truths[j]];
        vector[width - 1] = PK_TRUTH_LETTERS[i >= seen->false_vector_count];
    }
    return NULL;
}

static struct pk_error *add_decisions(struct pk_shape_table *table,
                                      const struct pk_cov_function *function, uint32_t source) {
    PK_CLEANUP(pk_map_deinit) struct pk_map seen = {0};
    for (size_t i = 0; i < function->decisions.count; i++) {
        if (!is_under_body(function, function->decisions.items[i].part))
            continue;
        struct pk_decision_sighting sighting = {source};
        PK_TRY(sight(&table->arena, function, &function->decisions.items[i], &sighting));
        PK_TRY(pk_map_add(&seen, sighting.hash, 1));
        sighting.ordinal = (uint32_t)*pk_map_find(&seen, sighting.hash);
        PK_TRY(pk_vector_push(&table->sightings, sighting));
    }
    return NULL;
}

struct pk_error *pk_shapes_add(struct pk_shape_table *table, const struct pk_instantiation *added) {
    const struct pk_cov_function *const function = added->function;
    const uint32_t version = added->mapping->units.items[added->record->unit].version;
    for (uint32_t i = 0; i < function->parts.count; i++) {
        const struct pk_cov_part *const part = &function->parts.items[i];
        struct pk_shape shape = {.source = added->sources[function->files.items[i]],
                                 .is_body = i == function->body,
                                 .is_placeholder = !function->uses_counters && !added->record->hash,
                                 .hides_no_code = version >= FIRST_VERSION_TO_MARK_DISCARDED,
                                 .regions = function->regions.items + part->first_region,
                                 .region_count = part->region_count,
                                 .count = function->count,
                                 .binary = added->binary,
                                 .name_md5 = added->record->md5};
        if (shape.source == PK_NONE)
            continue;
        if (shape.is_body) {
            PK_TRY(list_branches(table, function));
            shape.branches = table->branches.items;
            shape.branch_count = (uint32_t)table->branches.count;
            PK_TRY(add_decisions(table, function, shape.source));
        }
        PK_TRY(add_shape(table, shape));
    }
    return NULL;
}

void pk_shape_table_deinit(struct pk_shape_table *table) {
    pk_vector_deinit(&table->shapes);
    pk_vector_deinit(&table->sightings);
    pk_index_deinit(&table->index);
    pk_vector_deinit(&table->branches);
    pk_arena_deinit(&table->arena);
}
