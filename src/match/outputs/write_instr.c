/*
 * A counter takes the count of its block or edge. A select or a value site keeps the proportions of
 * the old one that it was, at the count of its new block.
 */
#include <math.h>

#include "base/number.h"
#include "match/model/weights.h"
#include "match/outputs/writers.h"

struct instr_writer {
    const struct pk_instr_match *match;
    const struct pk_match_program *old, *new;
    struct pk_instr_profile *profile;
    struct pk_map new_names;  /* MD5s, by the old ones that are gone. */
    struct pk_map uncaptured; /* Stale records that the old IR has no code for, by GUID. */
    struct pk_map hottest;    /* Old points, by look_key(). */
    struct pk_map values;     /* Of one site. */
};

static void writer_deinit(struct instr_writer *writer) {
    pk_map_deinit(&writer->new_names);
    pk_map_deinit(&writer->uncaptured);
    pk_map_deinit(&writer->hottest);
    pk_map_deinit(&writer->values);
}

static uint32_t body_of(const struct pk_match_program *program, uint32_t function) {
    const uint32_t root = function == PK_NONE ? PK_NONE : program->functions.items[function].root;
    return root == PK_NONE ? PK_NONE : program->instances.items[root].body;
}

static uint32_t old_body_of(const struct instr_writer *writer, uint32_t body) {
    const uint32_t function =
        writer->new->instances.items[writer->new->bodies.items[body].root].function;
    return body_of(writer->old, writer->match->plan->counterparts->old_functions[function]);
}

/* The stale record of an old body. Null if there is none, as for PK_NONE. */
static const struct pk_instr_record *stale_record(const struct instr_writer *writer,
                                                  uint32_t body) {
    const uint32_t found =
        body == PK_NONE ? PK_NONE : writer->match->old->records.items[body].found;
    return found == PK_NONE ? NULL : &writer->match->stale->records.items[found];
}

static struct pk_error *list_uncaptured(struct instr_writer *writer) {
    const struct pk_instr_profile *const stale = writer->match->stale;
    for (size_t i = 0; i < stale->records.count; i++) {
        const struct pk_instr_record *const record = &stale->records.items[i];
        const uint64_t guid = pk_record_guid(record->md5, record->hash);
        const uint64_t *const function = pk_map_find(&writer->old->function_by_guid, guid);
        if (function && body_of(writer->old, (uint32_t)*function) == PK_NONE &&
            !pk_map_find(&writer->uncaptured, guid))
            PK_TRY(pk_map_insert(&writer->uncaptured, guid, i));
    }
    return NULL;
}

/* The record that the compiler would take for a new body, if the old IR lacks its code. Or null. */
static const struct pk_instr_record *uncaptured_record(const struct instr_writer *writer,
                                                       uint32_t body) {
    const struct pk_match_record *const shape = &writer->match->new->records.items[body];
    const uint64_t *const found =
        pk_map_find(&writer->uncaptured, pk_record_guid(shape->md5, shape->hash));
    const struct pk_instr_record *const record =
        found ? &writer->match->stale->records.items[*found] : NULL;
    return record && record->counter_count == shape->counter_count ? record : NULL;
}

static struct pk_error *list_new_names(struct instr_writer *writer) {
    for (uint32_t i = 0; i < writer->new->bodies.count; i++) {
        const struct pk_instr_record *const old = stale_record(writer, old_body_of(writer, i));
        if (old && !pk_map_find(&writer->match->new->body_by_name, old->md5) &&
            !pk_map_find(&writer->new_names, old->md5))
            PK_TRY(pk_map_insert(&writer->new_names, old->md5,
                                 writer->match->new->records.items[i].md5));
    }
    return NULL;
}

static uint64_t renamed(const struct instr_writer *writer, uint64_t md5) {
    const uint64_t *const found = pk_map_find(&writer->new_names, md5);
    return found ? *found : md5;
}

/* For points that look the same: in one old body, or with PK_NONE in any. */
static uint64_t look_key(const struct pk_match_point *point, uint32_t body) {
    return pk_hash_pair(point->print + point->kind, body);
}

static double count_at(const struct pk_match_program *program, const struct pk_match_point *point) {
    if (point->block != PK_NONE)
        return program->blocks.items[point->block].count;
    return point->edge == PK_NONE ? 0 : program->edges.items[point->edge].count;
}

static struct pk_error *list_hottest(struct instr_writer *writer) {
    const struct pk_match_point *const points = writer->match->old->points.items;
    for (size_t i = 0; i < writer->match->old->points.count; i++) {
        const double count = count_at(writer->old, &points[i]);
        if (points[i].kind == PK_POINT_COUNTER || count == 0)
            continue;
        const uint32_t scopes[] = {writer->old->blocks.items[points[i].block].body, PK_NONE};
        for (size_t j = 0; j < PK_COUNT_OF(scopes); j++) {
            uint64_t *const known = pk_map_find(&writer->hottest, look_key(&points[i], scopes[j]));
            if (!known)
                PK_TRY(pk_map_insert(&writer->hottest, look_key(&points[i], scopes[j]), i));
            else if (count > count_at(writer->old, &points[*known]))
                *known = i;
        }
    }
    return NULL;
}

/* The point of the paired block that looks the same, or else the one in the same place. */
static const struct pk_match_point *find_in_block(const struct instr_writer *writer,
                                                  uint32_t number) {
    enum { REACH = 8 };
    const struct pk_instrumentation *const old = writer->match->old, *const new =
                                                                         writer->match->new;
    const struct pk_match_point *const point = &new->points.items[number], *best = NULL;
    const uint32_t origin = writer->match->inference->block_origins[point->block];
    if (origin == PK_NONE || writer->old->blocks.items[origin].count == 0)
        return NULL;
    const struct pk_group candidates = pk_group(&old->block_points, origin);
    const struct pk_group siblings = pk_group(&new->block_points, point->block);
    /* Counters come first in a block, and differ between builds. So places count from its end. */
    const size_t place = siblings.items[siblings.count - 1] - number;
    size_t least_cost = SIZE_MAX;
    for (size_t i = place - pk_min(place, REACH); i < candidates.count && i <= place + REACH; i++) {
        const struct pk_match_point *const other =
            &old->points.items[candidates.items[candidates.count - 1 - i]];
        const size_t distance = pk_max(i, place) - pk_min(i, place);
        const size_t cost = other->print == point->print ? distance : REACH + 1 + distance;
        if (other->kind == point->kind && cost < least_cost && cost <= REACH + 1) {
            best = other;
            least_cost = cost;
        }
    }
    return best;
}

/* An old point that ran, or null. A select may have come with code from another function. */
static const struct pk_match_point *find_source(const struct instr_writer *writer, uint32_t number,
                                                uint32_t old_body) {
    const struct pk_match_point *const point = &writer->match->new->points.items[number];
    const struct pk_match_point *const near = find_in_block(writer, number);
    if (near && near->print == point->print)
        return near;
    const uint64_t *alike =
        old_body == PK_NONE ? NULL : pk_map_find(&writer->hottest, look_key(point, old_body));
    if (!alike && !near && point->kind == PK_POINT_SELECT)
        alike = pk_map_find(&writer->hottest, look_key(point, PK_NONE));
    return alike && !near ? &writer->match->old->points.items[*alike] : near;
}

static const struct pk_instr_record *record_at(const struct instr_writer *writer,
                                               const struct pk_match_point *old) {
    return stale_record(writer, writer->old->blocks.items[old->block].body);
}

static double select_share(const struct instr_writer *writer, const struct pk_match_point *point,
                           const struct pk_match_point *old) {
    if (!old)
        return unknown_select_share;
    const uint64_t count =
        pk_instr_counters(writer->match->stale, record_at(writer, old))[old->index];
    const double share = fmin((double)count / count_at(writer->old, old), 1);
    return old->is_negated == point->is_negated ? share : 1 - share;
}

/* Adds a site with the values of a stale one, if `record` has it, by falling count. */
static struct pk_error *add_site(struct instr_writer *writer, const struct pk_instr_record *record,
                                 enum pk_value_kind kind, uint32_t index, double scale) {
    struct pk_instr_profile *const profile = writer->profile;
    const struct pk_site site = record && index < record->site_counts[kind]
                                    ? pk_instr_site(writer->match->stale, record, kind, index)
                                    : (struct pk_site){0};
    pk_map_deinit(&writer->values);
    for (uint32_t i = 0; i < site.count; i++) {
        const struct pk_value old = site.values[i];
        const uint64_t count = scale == 1 ? old.count : pk_whole_count(scale * (double)old.count);
        if (count || scale == 1)
            PK_TRY(pk_map_add(&writer->values,
                              kind == PK_VALUE_CALL_TARGET ? renamed(writer, old.value) : old.value,
                              count));
    }
    struct pk_pair *const pairs = writer->values.pairs.items;
    for (size_t i = 0; i < writer->values.pairs.count; i++)
        pairs[i] = (struct pk_pair){~pairs[i].value, pairs[i].key};
    PK_TRY(pk_sort_pairs(pairs, writer->values.pairs.count));
    for (size_t i = 0; i < writer->values.pairs.count; i++)
        PK_TRY(pk_vector_push(&profile->values, (struct pk_value){pairs[i].value, ~pairs[i].key}));
    return pk_vector_push(&profile->site_ends, (uint32_t)profile->values.count);
}

/* The new record of the function that an indirect call used to call directly, or null. */
static const struct pk_match_record *former_callee(const struct instr_writer *writer,
                                                   const struct pk_match_point *point) {
    const struct pk_group calls = pk_group(&writer->new->block_calls, point->block);
    if (point->kind != PK_VALUE_CALL_TARGET || point->calls_before >= calls.count)
        return NULL;
    const uint32_t origin =
        writer->match->inference->call_origins[calls.items[point->calls_before]];
    const uint32_t callee = origin == PK_NONE ? PK_NONE : writer->old->calls.items[origin].callee;
    const uint32_t root =
        callee == PK_NONE ? PK_NONE : writer->match->plan->counterparts->new_roots[callee];
    return root == PK_NONE
               ? NULL
               : &writer->match->new->records.items[writer->new->instances.items[root].body];
}

static struct pk_error *fill_site(struct instr_writer *writer, uint32_t number, uint32_t old_body) {
    const struct pk_match_point *const point = &writer->match->new->points.items[number];
    const double count = count_at(writer->new, point);
    if (count == 0)
        return add_site(writer, NULL, point->kind, 0, 0);
    /* A function that has become virtual is still what the call most likely goes to. */
    const struct pk_match_record *const callee = former_callee(writer, point);
    const struct pk_match_point *const old = callee ? NULL : find_source(writer, number, old_body);
    if (old)
        return add_site(writer, record_at(writer, old), point->kind, old->index,
                        count / count_at(writer->old, old));
    if (callee)
        PK_TRY(pk_vector_push(&writer->profile->values,
                              (struct pk_value){callee->md5, pk_whole_count(count)}));
    return add_site(writer, NULL, point->kind, 0, 0);
}

/* With zeroed counters. Its value sites must be added next. */
static struct pk_error *begin_record(struct pk_instr_profile *profile,
                                     const struct pk_match_record *shape, uint64_t **counters) {
    struct pk_str name;
    struct pk_instr_record *record;
    PK_TRY(pk_arena_copy(&profile->arena, shape->name, &name));
    PK_TRY(pk_instr_begin_record(profile, name, shape->md5, shape->hash, &record));
    record->counter_count = shape->counter_count;
    memcpy(record->site_counts, shape->site_counts, sizeof record->site_counts);
    PK_TRY(pk_vector_extend(&profile->counters, shape->counter_count));
    *counters = profile->counters.items + record->first_counter;
    return NULL;
}

static struct pk_error *copy_record(struct instr_writer *writer,
                                    const struct pk_match_record *shape,
                                    const struct pk_instr_record *stale) {
    uint64_t *counters;
    PK_TRY(begin_record(writer->profile, shape, &counters));
    memcpy(counters, pk_instr_counters(writer->match->stale, stale),
           pk_min(shape->counter_count, stale->counter_count) * sizeof *counters);
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++)
        for (uint32_t i = 0; i < shape->site_counts[kind]; i++)
            PK_TRY(add_site(writer, stale, kind, i, 1));
    return NULL;
}

static struct pk_error *fill_record(struct instr_writer *writer, uint32_t body, uint32_t old_body) {
    const struct pk_match_record *const shape = &writer->match->new->records.items[body];
    const struct pk_match_point *const points = writer->match->new->points.items;
    uint64_t *counters;
    PK_TRY(begin_record(writer->profile, shape, &counters));
    PK_AUTO_VECTOR(struct pk_pair) sites = {0};
    for (uint32_t i = shape->first_point; i < shape->first_point + shape->point_count; i++) {
        double count = count_at(writer->new, &points[i]);
        if (points[i].kind == PK_POINT_SELECT && count > 0)
            count *= select_share(writer, &points[i], find_source(writer, i, old_body));
        if (points[i].kind >= PK_POINT_COUNTER)
            counters[points[i].index] = pk_whole_count(count);
        else
            PK_TRY(pk_vector_push(
                &sites, (struct pk_pair){(uint64_t)points[i].kind << 32 | points[i].index, i}));
    }
    PK_TRY(pk_sort_pairs(sites.items, sites.count));
    for (size_t i = 0; i < sites.count; i++)
        PK_TRY(fill_site(writer, (uint32_t)sites.items[i].value, old_body));
    return NULL;
}

/* The offset of a point's block or edge within its body. */
static uint64_t place_in_body(const struct pk_match_program *program, uint32_t body,
                              const struct pk_match_point *point) {
    const uint32_t first = program->bodies.items[body].first_block;
    return point->block != PK_NONE ? point->block - first
                                   : ~(uint64_t)(point->edge - program->successors.starts[first]);
}

/* Equal hashes are not enough for that. The bodies must have the same graph. */
static bool has_same_points(const struct instr_writer *writer, uint32_t old_body, uint32_t body) {
    const struct pk_match_record *const old = &writer->match->old->records.items[old_body];
    const struct pk_match_record *const new = &writer->match->new->records.items[body];
    for (uint32_t i = 0; i < new->point_count && old->point_count == new->point_count; i++) {
        const struct pk_match_point *const a =
            &writer->match->old->points.items[old->first_point + i];
        const struct pk_match_point *const b =
            &writer->match->new->points.items[new->first_point + i];
        if (a->kind != b->kind || a->index != b->index ||
            place_in_body(writer->old, old_body, a) != place_in_body(writer->new, body, b))
            return false;
    }
    return old->point_count == new->point_count;
}

static struct pk_error *add_record(struct instr_writer *writer, uint32_t body) {
    const struct pk_match_record *const shape = &writer->match->new->records.items[body];
    const struct pk_instr_record *const uncaptured = uncaptured_record(writer, body);
    if (uncaptured)
        return copy_record(writer, shape, uncaptured);
    const struct pk_inference *const inference = writer->match->inference;
    const uint32_t old_body =
        inference->is_copied[body]
            ? writer->old->blocks
                  .items[inference->block_origins[writer->new->bodies.items[body].entry]]
                  .body
            : old_body_of(writer, body);
    const struct pk_instr_record *const stale = stale_record(writer, old_body);
    const bool is_copy =
        stale && (pk_instr_is_pseudo(writer->match->stale, stale) ||
                  (inference->is_copied[body] && has_same_points(writer, old_body, body)));
    return is_copy ? copy_record(writer, shape, stale) : fill_record(writer, body, old_body);
}

/* Whether nothing but its callers says that the body does not run. */
static bool lacks_evidence(const struct instr_writer *writer, uint32_t body) {
    return old_body_of(writer, body) == PK_NONE &&
           writer->new->instances.items[writer->new->bodies.items[body].root].heat == 0;
}

/* Marks the new functions that nothing calls directly, and the new functions that those call. */
static struct pk_error *find_unknown(const struct instr_writer *writer, bool *is_unknown) {
    const struct pk_match_program *const new = writer->new;
    for (uint32_t i = 0; i < new->bodies.count; i++)
        is_unknown[i] = lacks_evidence(writer, i);
    for (size_t i = 0; i < new->calls.count; i++) {
        const struct pk_match_call *const call = &new->calls.items[i];
        if (call->callee != PK_NONE && call->callee != new->sites.items[call->site].instance)
            is_unknown[new->instances.items[call->callee].body] = false;
    }
    PK_AUTO_VECTOR(uint32_t) pending = {0};
    for (uint32_t i = 0; i < new->bodies.count; i++)
        if (is_unknown[i])
            PK_TRY(pk_vector_push(&pending, i));
    while (pending.count) {
        const uint32_t root = new->bodies.items[pending.items[--pending.count]].root;
        PK_FOR_GROUP (site, &new->instance_sites, root) {
            const uint32_t callee = body_of(new, new->sites.items[site].callee);
            if (callee == PK_NONE || is_unknown[callee] || !lacks_evidence(writer, callee))
                continue;
            is_unknown[callee] = true;
            PK_TRY(pk_vector_push(&pending, callee));
        }
    }
    return NULL;
}

/*
 * Zeros make a function cold, so one that may well be hot gets no record, and is left to the
 * compiler's own estimates. Nor does one that a sparse profile left out. But the compiler warns if
 * a name has records and none has its hash, so namesakes go together.
 */
static struct pk_error *choose_names(const struct instr_writer *writer, struct pk_map *names) {
    const struct pk_match_program *const new = writer->new;
    PK_AUTO_FREE bool *is_unknown = NULL;
    PK_TRY(pk_allocate(&is_unknown, new->bodies.count));
    PK_TRY(find_unknown(writer, is_unknown));
    for (uint32_t i = 0; i < new->bodies.count; i++) {
        const uint32_t old = old_body_of(writer, i);
        if (new->instances.items[new->bodies.items[i].root].heat > 0 ||
            uncaptured_record(writer, i) ||
            (old == PK_NONE ? !is_unknown[i] : stale_record(writer, old) != NULL))
            PK_TRY(pk_map_add(names, writer->match->new->records.items[i].md5, 1));
    }
    return NULL;
}

/* A name that neither build has is of code that was not captured, and so is left as it is. */
static struct pk_error *keep_uncaptured(struct instr_writer *writer) {
    const struct pk_instr_match *const match = writer->match;
    for (size_t i = 0; i < match->stale->records.count; i++) {
        const struct pk_instr_record *const stale = &match->stale->records.items[i];
        if (pk_map_find(&match->old->body_by_name, stale->md5) ||
            pk_map_find(&match->new->body_by_name, stale->md5))
            continue;
        struct pk_match_record shape = {stale->name, stale->md5, stale->hash, stale->counter_count};
        memcpy(shape.site_counts, stale->site_counts, sizeof shape.site_counts);
        PK_TRY(copy_record(writer, &shape, stale));
    }
    return NULL;
}

static struct pk_error *copy_traces(struct instr_writer *writer) {
    const struct pk_instr_profile *const stale = writer->match->stale;
    struct pk_instr_profile *const profile = writer->profile;
    profile->trace_stream_size = stale->trace_stream_size;
    PK_TRY(pk_vector_extend(&profile->traces, stale->traces.count));
    for (size_t i = 0; i < stale->traces.count; i++) {
        const struct pk_trace *const trace = &stale->traces.items[i];
        profile->traces.items[i].weight = trace->weight;
        for (size_t j = 0; j < trace->functions.count; j++)
            PK_TRY(pk_vector_push(&profile->traces.items[i].functions,
                                  renamed(writer, trace->functions.items[j])));
    }
    return NULL;
}

static int compare_records(const void *first, const void *second) {
    const struct pk_instr_record *const a = first, *const b = second;
    const int order = pk_str_compare(a->name, b->name);
    return order ? order : pk_compare(a->hash, b->hash);
}

struct pk_error *pk_program_to_instr(const struct pk_instr_match *match,
                                     struct pk_instr_profile *profile) {
    PK_CLEANUP(writer_deinit)
    struct instr_writer writer = {match, match->plan->old, match->plan->new, profile};
    const struct pk_instr_profile *const stale = match->stale;
    /* The new compiler decides how counters are laid out, and which version can be read. */
    const uint64_t word = match->new->version_word;
    profile->variant =
        (stale->variant & (PK_VARIANT_IR | PK_VARIANT_TEMPORAL)) | (word & PK_COUNTER_LAYOUT_FLAGS);
    profile->sources.raw_versions = 1U << (uint32_t)word;
    PK_TRY(list_uncaptured(&writer));
    PK_TRY(list_new_names(&writer));
    PK_TRY(list_hottest(&writer));
    PK_CLEANUP(pk_map_deinit) struct pk_map names = {0};
    PK_TRY(choose_names(&writer, &names));
    for (uint32_t i = 0; i < match->new->records.count; i++)
        if (pk_map_find(&names, match->new->records.items[i].md5))
            PK_TRY(add_record(&writer, i));
    PK_TRY(keep_uncaptured(&writer));
    if (profile->records.count)
        qsort(profile->records.items, profile->records.count, sizeof *profile->records.items,
              compare_records);
    PK_TRY(pk_instr_copy_names(profile, &profile->other_names, stale->other_names.items,
                               stale->other_names.count));
    PK_TRY(pk_instr_copy_names(profile, &profile->vtable_names, stale->vtable_names.items,
                               stale->vtable_names.count));
    PK_TRY(copy_traces(&writer));
    return pk_instr_check_size(profile, NULL);
}
