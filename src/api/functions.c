/* The one view of functions that every kind of profile gives. */
#include "api/handle.h"

#include "bolt/listing.h"

static struct pk_error *add_function(struct pk_profile *profile, struct pk_str name,
                                     struct pk_profile_function function) {
    PK_TRY(pk_arena_copy(&profile->names, name, &name));
    function.name = name.data;
    return pk_vector_push(&profile->functions, function);
}

static struct pk_error *list_instrumented(struct pk_profile *profile) {
    const struct pk_instr_profile *const instr = &profile->instr;
    const bool starts_with_entries =
        !(instr->variant & PK_VARIANT_IR) || instr->variant & PK_VARIANT_ENTRY_FIRST;
    for (size_t i = 0; i < instr->records.count; i++) {
        const struct pk_instr_record *const record = &instr->records.items[i];
        struct pk_profile_function function = {.hash = record->hash,
                                               .counters = pk_instr_counters(instr, record),
                                               .counter_count = record->counter_count};
        if (!pk_instr_is_pseudo(instr, record)) {
            for (size_t j = 0; j < function.counter_count; j++)
                function.total = pk_saturating_add(function.total, function.counters[j]);
            function.entries = starts_with_entries ? function.counters[0] : 0;
        }
        PK_TRY(add_function(profile, record->name, function));
    }
    return NULL;
}

static struct pk_error *list_sampled(struct pk_profile *profile) {
    const struct pk_sample *const sample = &profile->sample;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer name = {0};
    for (size_t i = 0; i < sample->functions.count; i++) {
        const uint32_t number = sample->functions.items[i];
        const struct pk_sample_node *const node = &sample->nodes.items[number];
        name.size = 0;
        pk_sample_print_context(&name, sample, number);
        PK_TRY(pk_writer_flush(&name));
        PK_TRY(add_function(profile, pk_bytes_as_str(pk_writer_bytes(&name)),
                            (struct pk_profile_function){.hash = node->checksum,
                                                         .total = node->total,
                                                         .entries = node->head}));
    }
    return NULL;
}

static struct pk_error *list_listing(struct pk_profile *profile, const struct pk_listing *listing) {
    for (size_t i = 0; i < listing->functions.count; i++) {
        const struct pk_listed_function *const listed = &listing->functions.items[i];
        const struct pk_profile_function function = {
            .hash = listed->hash,
            .total = pk_saturating_add(listed->counts[PK_EDGE_LOCAL], listed->counts[PK_EDGE_CALL]),
            .entries = listed->entries};
        if (listed->is_listed)
            PK_TRY(add_function(profile, listing->edges.names.strings.items[i], function));
    }
    return NULL;
}

static struct pk_error *list_branches(struct pk_profile *profile) {
    PK_CLEANUP(pk_listing_deinit) struct pk_listing listing = {0};
    PK_TRY(pk_listing_init(&listing, &profile->bolt));
    PK_TRY(list_listing(profile, &listing));
    /* The listing took the fdata, and the profile is still to be written. */
    if (!profile->bolt.is_yaml) {
        profile->bolt.fdata = listing.edges;
        listing.edges = (struct pk_fdata){0};
    }
    return NULL;
}

static int hottest_first(const void *left, const void *right) {
    const struct pk_profile_function *const a = left, *const b = right;
    if (a->total != b->total)
        return pk_compare(b->total, a->total);
    const int order = strcmp(a->name, b->name);
    return order ? order : pk_compare(a->hash, b->hash);
}

struct pk_error *pk_profile_list_functions(struct pk_profile *profile) {
    PK_TRY(list_instrumented(profile));
    PK_TRY(list_sampled(profile));
    PK_TRY(list_branches(profile));
    if (profile->functions.count)
        qsort(profile->functions.items, profile->functions.count, sizeof *profile->functions.items,
              hottest_first);
    return NULL;
}

enum pk_profile_kind pk_profile_kind_of(const struct pk_profile *profile) {
    if (profile->kind == PK_KIND_INSTR)
        return PK_PROFILE_INSTRUMENTED;
    return profile->kind == PK_KIND_SAMPLE ? PK_PROFILE_SAMPLE : PK_PROFILE_BOLT;
}

size_t pk_profile_function_count(const struct pk_profile *profile) {
    return profile->functions.count;
}

struct pk_error *pk_profile_get_function(const struct pk_profile *profile, size_t number,
                                         struct pk_profile_function *function) {
    const size_t size = function->size;
    if (size < sizeof size)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, "set .size = sizeof function",
                            "the function does not state its size");
    if (number >= profile->functions.count)
        return pk_error_new(PK_ERROR_USAGE, PK_NOWHERE, NULL,
                            "there is no function %zu: the profile has %zu", number,
                            profile->functions.count);
    memset(function, 0, size);
    memcpy(function, &profile->functions.items[number], pk_min(size, sizeof *function));
    function->size = size;
    return NULL;
}
