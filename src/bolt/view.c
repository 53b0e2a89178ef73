#include "bolt/view.h"

#include <inttypes.h>

#include "base/number.h"
#include "bolt/listing.h"

/* `functions` gives the visitor's number for each listed name. */
static struct pk_error *visit_edges(const struct pk_listing *listing, const size_t *functions,
                                    const struct pk_visitor *visitor) {
    for (size_t i = 0; i < listing->edges->code.records.count; i++) {
        const struct pk_fdata_record *const edge = &listing->edges->code.records.items[i];
        const size_t function =
            edge->from.is_symbol ? functions[edge->from.name] : PK_UNKNOWN_CALLER;
        if (function != PK_UNKNOWN_CALLER && pk_listing_sort(listing, edge) == PK_EDGE_LOCAL)
            PK_TRY(visitor->line(visitor->context, function, edge->from.offset, edge->count));
        /* A branch into the middle of another function is a return. */
        else if (!listing->is_by_block && edge->to.is_symbol && !edge->to.offset)
            PK_TRY(visitor->target(visitor->context, function, edge->from.offset,
                                   pk_fdata_name(listing->edges, edge->to), edge->count));
    }
    return NULL;
}

/* The listing does not tell apart the calls of one block, so they come from the profile. */
static struct pk_error *visit_yaml_calls(const struct pk_yaml_profile *profile,
                                         const struct pk_visitor *visitor) {
    PK_CLEANUP(pk_map_deinit) struct pk_map numbers = {0};
    for (size_t i = 0; i < profile->functions.count; i++)
        PK_TRY(pk_map_insert(&numbers, profile->functions.items[i].id, i));
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct pk_yaml_function *const function = &profile->functions.items[i];
        PK_TRY(visitor->target(visitor->context, PK_UNKNOWN_CALLER, 0,
                               profile->names.strings.items[i], function->external_entries));
        for (size_t j = 0; j < function->blocks.count; j++) {
            const struct pk_yaml_block *const block = &function->blocks.items[j];
            for (uint32_t k = 0; k < block->calls.count; k++) {
                const struct pk_yaml_call call = function->calls.items[block->calls.first + k];
                const uint64_t *const callee = pk_map_find(&numbers, call.callee);
                if (call.callee && callee)
                    PK_TRY(visitor->target(visitor->context, i,
                                           (uint64_t)block->id << 32 | call.offset,
                                           profile->names.strings.items[*callee], call.count));
            }
        }
    }
    return NULL;
}

struct pk_error *pk_bolt_visit(const void *model, const struct pk_visitor *visitor) {
    const struct pk_bolt_profile *const profile = model;
    PK_CLEANUP(pk_listing_deinit) struct pk_listing listing = {0};
    PK_TRY(pk_listing_init(&listing, profile));
    PK_AUTO_FREE size_t *functions = NULL;
    PK_TRY(pk_allocate(&functions, listing.functions.count));
    for (size_t i = 0, visited = 0; i < listing.functions.count; i++) {
        const struct pk_listed_function *const listed = &listing.functions.items[i];
        if (!listed->is_listed)
            continue;
        const struct pk_function_view function = {
            listing.edges->names.strings.items[i], listed->hash,
            pk_saturating_add(listed->counts[PK_EDGE_LOCAL], listed->counts[PK_EDGE_CALL]),
            listed->entries};
        functions[i] = visited++;
        PK_TRY(visitor->function(visitor->context, &function));
    }
    if (!visitor->line)
        return NULL;
    PK_TRY(visit_edges(&listing, functions, visitor));
    return visit_yaml_calls(&profile->yaml, visitor);
}

static void print_block(uint64_t site, enum pk_site_role role, struct pk_writer *out) {
    /* A line is a block as the listing numbers it, from one. */
    if (role == PK_SITE_OF_LINE)
        pk_write_format(out, "block %" PRIu64, site - 1);
    else
        pk_write_format(out, "call in block %" PRIu64, site >> 32);
}

static void print_offset(uint64_t site, enum pk_site_role role, struct pk_writer *out) {
    pk_write_format(out, "%s+0x%" PRIx64, role == PK_SITE_OF_LINE ? "" : "call at ", site);
}

struct pk_legend pk_bolt_legend(const void *model) {
    const struct pk_bolt_profile *const profile = model;
    const bool is_sampled =
        profile->fdata.has_plain_samples || profile->yaml.header.flags & PK_YAML_PLAIN_SAMPLES;
    const char *const unit = is_sampled ? "samples" : "branches";
    if (profile->is_yaml)
        return (struct pk_legend){"BOLT YAML profile", unit, "blocks", .has_entries = true,
                                  .print_site = print_block};
    return (struct pk_legend){"BOLT fdata profile", unit, "instructions",
                              .has_entries = !is_sampled, .print_site = print_offset};
}
