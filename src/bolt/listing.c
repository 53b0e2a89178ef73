#include "bolt/listing.h"

#include "base/number.h"

struct converter {
    struct pk_fdata *edges;
    const struct pk_yaml_profile *profile;
    struct pk_map names; /* From fid to the number of the name. */
};

static struct pk_error *add_edge(const struct converter *converter, struct pk_fdata_record edge) {
    return edge.count ? pk_fdata_add(&converter->edges->code, &edge) : NULL;
}

static struct pk_error *convert_block(const struct converter *converter, uint32_t name,
                                      const struct pk_yaml_block *block) {
    const struct pk_yaml_function *const function = &converter->profile->functions.items[name];
    const struct pk_fdata_place from = {block->id + 1ULL, name, true};
    if (converter->edges->has_plain_samples)
        return add_edge(converter, (struct pk_fdata_record){from, from, block->samples});
    for (uint32_t i = 0; i < block->successors.count; i++) {
        const struct pk_yaml_successor next =
            function->successors.items[block->successors.first + i];
        const struct pk_fdata_place to = {next.block + 1ULL, name, true};
        PK_TRY(
            add_edge(converter, (struct pk_fdata_record){from, to, next.count, next.mispredicted}));
    }
    for (uint32_t i = 0; i < block->calls.count; i++) {
        const struct pk_yaml_call call = function->calls.items[block->calls.first + i];
        const uint64_t *const callee =
            call.callee ? pk_map_find(&converter->names, call.callee) : NULL;
        struct pk_fdata_place to = {0, callee ? (uint32_t)*callee : 0, true};
        if (!callee)
            PK_TRY(pk_fdata_place(converter->edges, (struct pk_str){0}, 0, &to));
        PK_TRY(
            add_edge(converter, (struct pk_fdata_record){from, to, call.count, call.mispredicted}));
    }
    return NULL;
}

static void converter_deinit(struct converter *converter) { pk_map_deinit(&converter->names); }

/* The functions keep their numbers. */
static struct pk_error *convert(const struct pk_yaml_profile *profile, struct pk_fdata *edges) {
    PK_CLEANUP(converter_deinit) struct converter converter = {edges, profile};
    edges->has_plain_samples = profile->header.flags & PK_YAML_PLAIN_SAMPLES;
    for (size_t i = 0; i < profile->functions.count; i++) {
        uint32_t name;
        PK_TRY(pk_intern(&edges->names, profile->names.strings.items[i], &name));
        PK_TRY(pk_map_insert(&converter.names, profile->functions.items[i].id, name));
    }
    for (uint32_t i = 0; i < profile->functions.count; i++)
        for (size_t j = 0; j < profile->functions.items[i].blocks.count; j++)
            PK_TRY(convert_block(&converter, i, &profile->functions.items[i].blocks.items[j]));
    return NULL;
}

static void add(uint64_t *sum, uint64_t count) { *sum = pk_saturating_add(*sum, count); }

struct pk_error *pk_listing_init(struct pk_listing *listing,
                                 const struct pk_bolt_profile *profile) {
    *listing = (struct pk_listing){profile->is_yaml ? &listing->converted : &profile->fdata,
                                   .is_by_block = profile->is_yaml};
    if (profile->is_yaml)
        PK_TRY(convert(&profile->yaml, &listing->converted));

    PK_TRY(pk_vector_extend(&listing->functions, listing->edges->names.strings.count));
    struct pk_listed_function *const functions = listing->functions.items;
    for (size_t i = 0; i < listing->edges->code.records.count; i++) {
        const struct pk_fdata_record *const edge = &listing->edges->code.records.items[i];
        const enum pk_edge_sort sort = pk_listing_sort(listing, edge);
        functions[edge->from.name].is_listed |= edge->from.is_symbol;
        functions[edge->to.name].is_listed |= edge->to.is_symbol;
        add(&functions[edge->from.name].counts[sort], edge->count);
        add(&listing->totals[sort], edge->count);
        add(&listing->mispredicted, edge->mispredicted);
        if (sort == PK_EDGE_CALL && edge->to.offset == 0)
            add(&functions[edge->to.name].entries, edge->count);
    }
    for (size_t i = 0; i < profile->yaml.functions.count; i++) {
        functions[i].is_listed = true;
        functions[i].entries = profile->yaml.functions.items[i].executions;
        functions[i].hash = profile->yaml.functions.items[i].hash;
    }
    return NULL;
}

struct pk_error *pk_listing_rank(const struct pk_listing *listing, const uint64_t *keys,
                                 struct pk_ranking *ranking) {
    for (uint32_t i = 0; i < listing->functions.count; i++)
        if (listing->functions.items[i].is_listed)
            PK_TRY(pk_vector_push(ranking, i));
    PK_TRY(pk_sort_by_string(ranking->items, ranking->count, listing->edges->names.strings.items));
    PK_AUTO_FREE struct pk_pair *order = NULL;
    PK_TRY(pk_allocate(&order, ranking->count));
    for (size_t i = 0; i < ranking->count; i++)
        order[i] = (struct pk_pair){~keys[ranking->items[i]], ranking->items[i]};
    PK_TRY(pk_sort_pairs(order, ranking->count));
    for (size_t i = 0; i < ranking->count; i++)
        ranking->items[i] = (uint32_t)order[i].value;
    return NULL;
}

struct pk_error *pk_bolt_print_functions(const struct pk_bolt_profile *profile, bool by_entries,
                                         struct pk_writer *out) {
    PK_CLEANUP(pk_listing_deinit) struct pk_listing listing = {0};
    PK_TRY(pk_listing_init(&listing, profile));
    PK_AUTO_FREE uint64_t *counts = NULL;
    PK_TRY(pk_allocate(&counts, listing.functions.count));
    for (size_t i = 0; i < listing.functions.count; i++)
        counts[i] = by_entries ? listing.functions.items[i].entries
                               : listing.functions.items[i].counts[PK_EDGE_LOCAL];
    PK_AUTO_FREE struct pk_ranking ranking = {0};
    PK_TRY(pk_listing_rank(&listing, counts, &ranking));

    pk_write_format(out, "Functions sorted by %s count:\n",
                    by_entries ? "execution" : "total branch");
    for (size_t i = 0; i < ranking.count; i++) {
        pk_write_str(out, listing.edges->names.strings.items[ranking.items[i]]);
        pk_write_text(out, " : ");
        pk_write_decimal(out, counts[ranking.items[i]]);
        pk_write_char(out, '\n');
    }
    return NULL;
}

void pk_listing_deinit(struct pk_listing *listing) {
    pk_fdata_deinit(&listing->converted);
    pk_vector_deinit(&listing->functions);
}
