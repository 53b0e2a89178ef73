/* A BOLT profile as a subject. */
#include "bolt/listing.h"
#include "report/sources.h"

static struct pk_error *add_edges(struct pk_subject *subject, const struct pk_listing *listing,
                                  const uint32_t *nodes) {
    for (size_t i = 0; i < listing->edges.code.records.count; i++) {
        const struct pk_fdata_record *const edge = &listing->edges.code.records.items[i];
        if (!listing->functions.items[edge->from.name].is_listed)
            continue;
        const uint32_t node = nodes[edge->from.name];
        if (pk_listing_sort(listing, edge) == PK_EDGE_LOCAL)
            PK_TRY(pk_sample_add_line(&subject->counts, node, edge->from.offset, edge->count));
        /* A branch into the middle of another function is a return. */
        else if (!listing->is_by_block && edge->to.is_symbol && !edge->to.offset)
            PK_TRY(pk_subject_add_target(subject, node, edge->from.offset,
                                         pk_fdata_name(&listing->edges, edge->to), edge->count));
    }
    return NULL;
}

/* The listing does not tell apart the calls of one block, so they come from the profile. */
static struct pk_error *add_yaml_calls(struct pk_subject *subject,
                                       const struct pk_yaml_profile *profile,
                                       const uint32_t *nodes) {
    PK_CLEANUP(pk_map_deinit) struct pk_map numbers = {0};
    for (size_t i = 0; i < profile->functions.count; i++)
        PK_TRY(pk_map_insert(&numbers, profile->functions.items[i].id, i));
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct pk_yaml_function *const function = &profile->functions.items[i];
        for (size_t j = 0; j < function->blocks.count; j++) {
            const struct pk_yaml_block *const block = &function->blocks.items[j];
            for (uint32_t k = 0; k < block->calls.count; k++) {
                const struct pk_yaml_call call = function->calls.items[block->calls.first + k];
                const uint64_t *const callee = pk_map_find(&numbers, call.callee);
                if (call.callee && callee)
                    PK_TRY(pk_subject_add_target(subject, nodes[i], pk_site(block->id, call.offset),
                                                 profile->names.strings.items[*callee],
                                                 call.count));
            }
        }
    }
    return NULL;
}

struct pk_error *pk_subject_read_bolt(struct pk_subject *subject, const struct pk_input *input,
                                      const struct pk_reporter *reporter) {
    PK_CLEANUP(pk_bolt_profile_deinit) struct pk_bolt_profile profile = {0};
    PK_TRY(pk_bolt_read(&profile, input, reporter));
    PK_CLEANUP(pk_listing_deinit) struct pk_listing listing = {0};
    PK_TRY(pk_listing_init(&listing, &profile));

    PK_AUTO_FREE uint32_t *nodes = NULL;
    PK_TRY(pk_allocate(&nodes, listing.functions.count));
    for (size_t i = 0; i < listing.functions.count; i++)
        if (listing.functions.items[i].is_listed)
            PK_TRY(pk_subject_add_function(subject, listing.edges.names.strings.items[i],
                                           listing.functions.items[i].entries, &nodes[i]));
    PK_TRY(add_edges(subject, &listing, nodes));
    PK_TRY(add_yaml_calls(subject, &profile.yaml, nodes));

    const bool is_sampled = listing.edges.has_plain_samples;
    subject->description = listing.is_by_block ? "BOLT YAML profile" : "BOLT fdata profile";
    subject->unit = is_sampled ? "samples" : "branches";
    subject->lines = listing.is_by_block ? "blocks" : "instructions";
    subject->has_entries = listing.is_by_block || !is_sampled;
    subject->is_by_block = listing.is_by_block;
    return NULL;
}
