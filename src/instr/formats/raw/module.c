#include "instr/formats/raw/module.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "instr/sections.h"
#include "symbol/many_guids.h"

/* Copies of a weak function share counters, but sharing must not multiply a small file. */
enum { MOST_SHARING = 64 };

/* A module while it is made. Its rows are the part's own, and then those from a binary. */
struct module_maker {
    struct pk_raw_module *module;
    const struct pk_raw_part *part;
    const struct pk_raw_options *options;
    struct pk_raw_functions correlated;
    uint64_t claimed, sites; /* The bytes and the value sites of the rows so far. */
    struct pk_name_list names;
    uint64_t *md5s; /* Of those. */
    size_t next_name;
    struct pk_map numbers; /* Of the names by MD5, once one was not where it was expected. */
};

static void maker_deinit(struct module_maker *maker) {
    pk_raw_functions_deinit(&maker->correlated);
    pk_vector_deinit(&maker->names);
    free(maker->md5s);
    pk_map_deinit(&maker->numbers);
}

static struct pk_raw_row row_at(const struct module_maker *maker, size_t index) {
    const struct pk_raw_records *const records = &maker->part->records;
    return index < records->count ? pk_raw_row_at(records, index)
                                  : maker->correlated.rows.items[index - records->count];
}

static struct pk_place place_of_row(const struct pk_raw_part *part, size_t index) {
    const struct pk_raw_records *const records = &part->records;
    return index >= records->count
               ? part->place
               : pk_at_byte(part->place.path,
                            pk_cursor_offset(&records->bytes) + index * records->layout.size);
}

static unsigned timestamp_size(uint64_t variant) {
    return variant & PK_VARIANT_TEMPORAL ? PK_RAW_TIMESTAMP_SIZE : 0;
}

static bool lies_within(uint64_t offset, uint64_t size, size_t section_size) {
    return offset <= section_size && size <= section_size - offset;
}

static struct pk_error *check_row(struct module_maker *maker, size_t index, struct pk_raw_row row) {
    const struct pk_raw_part *const part = maker->part;
    const unsigned counter_size = pk_raw_counter_size(part->variant);
    const uint64_t size = (uint64_t)row.counter_count * counter_size;
    if (size <= timestamp_size(part->variant))
        return pk_error_damaged(place_of_row(part, index), "a function has no counters");
    if (row.counters % counter_size || !lies_within(row.counters, size, part->counters.size) ||
        !lies_within(row.bitmap, row.bitmap_size, part->bitmap.size))
        return pk_error_damaged(place_of_row(part, index),
                                "a function's counters or bitmap lie outside their section");
    maker->claimed += size + row.bitmap_size;
    for (uint64_t counts = row.site_counts; counts; counts >>= 16)
        maker->sites += (uint16_t)counts;
    return NULL;
}

static struct pk_error *check_totals(const struct module_maker *maker) {
    const struct pk_raw_part *const part = maker->part;
    const uint64_t claimed = maker->claimed, sites = maker->sites;
    /* A value site is an instruction, and needs a block or a few of its own. */
    const uint64_t stored = part->counters.size + part->bitmap.size;
    if (claimed / MOST_SHARING > stored || sites / MOST_SHARING > stored + UINT16_MAX)
        return pk_error_damaged(part->place, "the functions claim far more counters or value sites "
                                             "than a profile of this size can have");
    if (stored > INT32_MAX || sites > INT32_MAX)
        return pk_error_new(PK_ERROR_LIMIT, part->place, "instrument less of the program",
                            "a module may have at most %" PRId32 " bytes of counters", INT32_MAX);
    return NULL;
}

static struct pk_error *hash_names(void *context, struct pk_batch batch) {
    const struct module_maker *const maker = context;
    pk_names_md5(maker->names.items + batch.first, batch.end - batch.first,
                 maker->md5s + batch.first);
    return NULL;
}

/* Names come in the order of their rows as a rule, among others that have no row. Empty if none. */
static struct pk_error *find_name(struct module_maker *maker, uint64_t md5, struct pk_str *name) {
    while (maker->next_name < maker->names.count && maker->md5s[maker->next_name] != md5)
        maker->next_name++;
    if (maker->next_name < maker->names.count) {
        *name = maker->names.items[maker->next_name];
        return NULL;
    }
    const bool is_mapped = maker->numbers.pairs.count > 0;
    for (size_t i = 0; !is_mapped && i < maker->names.count; i++)
        if (!pk_map_find(&maker->numbers, maker->md5s[i]))
            PK_TRY(pk_map_insert(&maker->numbers, maker->md5s[i], i));
    const uint64_t *const number = pk_map_find(&maker->numbers, md5);
    *name = number ? maker->names.items[*number] : (struct pk_str){0};
    return NULL;
}

static struct pk_error *add_record(struct pk_raw_module *module, struct pk_raw_row row,
                                   struct pk_str name) {
    const uint64_t variant = module->shape.variant;
    const uint64_t counter_size = pk_raw_counter_size(variant);
    if (row.site_counts)
        PK_TRY(pk_vector_push(
            &module->blocks,
            (struct pk_raw_sites){row.site_counts, name.size ? module->site_count : PK_NONE}));
    if (!name.size)
        return pk_vector_push(
            &module->nameless,
            (struct pk_pair){row.counters, row.counters + (row.counter_count * counter_size)});

    const uint32_t skipped = (uint32_t)(timestamp_size(variant) / counter_size);
    struct pk_instr_record *const record =
        &module->shape.records.items[module->shape.records.count++];
    *record = (struct pk_instr_record){
        .name = name,
        .md5 = row.md5,
        .hash = row.hash,
        .first_counter = (uint32_t)(row.counters / counter_size) + skipped,
        .counter_count = row.counter_count - skipped,
        .first_bitmap_byte = (uint32_t)row.bitmap,
        .bitmap_size = row.bitmap_size,
        .first_site = module->site_count,
    };
    for (unsigned kind = 0; kind < PK_VALUE_KINDS; kind++)
        record->site_counts[kind] = (uint16_t)(row.site_counts >> (16 * kind));
    module->site_count += pk_instr_sites_before(record, PK_VALUE_KINDS);
    module->has_call_sites |= record->site_counts[PK_VALUE_CALL_TARGET] > 0;
    return NULL;
}

static struct pk_error *add_records(struct module_maker *maker) {
    struct pk_raw_module *const module = maker->module;
    PK_TRY(pk_allocate(&maker->md5s, maker->names.count));
    PK_TRY(pk_parallel_batches(maker->options->threads, maker->names.count, hash_names, maker));
    PK_TRY(pk_vector_prepare(maker->options->threads, &module->shape.records, module->row_count));
    for (size_t i = 0; i < module->row_count; i++) {
        const struct pk_raw_row row = row_at(maker, i);
        PK_TRY(check_row(maker, i, row));
        struct pk_str name = pk_str_of("?");
        if (!maker->options->skips_names)
            PK_TRY(find_name(maker, row.md5, &name));
        PK_TRY(add_record(module, row, name));
    }
    return check_totals(maker);
}

void pk_raw_functions_deinit(struct pk_raw_functions *functions) {
    pk_vector_deinit(&functions->rows);
    pk_vector_deinit(&functions->names);
}

/* The start and the end of a record's counters, in bytes and with any timestamp. */
static struct pk_pair claim_of(const struct pk_raw_module *module, size_t number) {
    const struct pk_instr_record *const record = &module->shape.records.items[number];
    const uint64_t start = record->first_counter * sizeof(uint64_t);
    return (struct pk_pair){start - timestamp_size(module->shape.variant),
                            start + (record->counter_count * sizeof(uint64_t))};
}

static struct pk_error *find_gaps(struct pk_raw_module *module, const struct pk_raw_part *part) {
    /* As a rule, each function's counters follow those of the one before. */
    const size_t count = module->shape.records.count;
    uint64_t next = 0;
    for (size_t i = 0; i < count && claim_of(module, i).key == next; i++)
        next = claim_of(module, i).value;
    if (next == part->counters.size)
        return NULL;
    PK_AUTO_VECTOR(struct pk_pair) claims = {0};
    for (size_t i = 0; i < count; i++)
        PK_TRY(pk_vector_push(&claims, claim_of(module, i)));
    PK_TRY(pk_vector_append(&claims, module->nameless.items, module->nameless.count));
    PK_TRY(pk_vector_push(&claims, (struct pk_pair){part->counters.size, part->counters.size}));
    PK_TRY(pk_sort_pairs(claims.items, claims.count));
    uint64_t claimed = 0;
    for (size_t i = 0; i < claims.count; i++) {
        if (claims.items[i].key > claimed)
            PK_TRY(pk_vector_push(&module->gaps, (struct pk_pair){claimed, claims.items[i].key}));
        claimed = pk_max(claimed, claims.items[i].value);
    }
    return NULL;
}

/* A program may mix objects that were built for correlation with objects that were not. */
static struct pk_error *correlate(struct module_maker *maker) {
    const struct pk_raw_part *const part = maker->part;
    const struct pk_correlator correlator = maker->options->correlator;
    struct pk_raw_functions *const found = &maker->correlated;
    if (correlator.supply)
        PK_TRY(correlator.supply(correlator.context, part, &maker->module->shape.build_ids, found));
    maker->module->row_count += found->rows.count;
    PK_TRY(pk_vector_append(&maker->names, found->names.items, found->names.count));
    const bool needs_debug_info = part->variant & PK_VARIANT_DEBUG_CORRELATED;
    if (found->rows.count || !part->counters.size || (part->records.count && !needs_debug_info))
        return NULL;
    if (correlator.supply)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, part->place,
                            "name the very build that wrote it, and repeat the option for each "
                            "instrumented shared library",
                            "none of the binaries given wrote this profile");
    return pk_error_new(PK_ERROR_UNSUPPORTED, part->place,
                        needs_debug_info ? "pass --debug-info=BINARY to merge or show"
                                         : "pass --binary-file=BINARY to merge or show",
                        "the profile has only counters: it needs correlating with its binary");
}

struct pk_error *pk_raw_map_functions(const struct pk_raw_part *part, struct pk_map *functions) {
    for (size_t row = 0; row < part->records.count; row++) {
        const uint64_t address = pk_raw_function_address(&part->records, row);
        if (!address)
            continue;
        const uint64_t offset = address - part->fingerprint.anchor;
        const uint64_t md5 = pk_raw_row_at(&part->records, row).md5;
        /* The linker may have folded several functions into one. */
        uint64_t *const earlier = pk_map_find(functions, offset);
        if (earlier)
            *earlier = pk_min(*earlier, md5);
        else
            PK_TRY(pk_map_insert(functions, offset, md5));
    }
    return NULL;
}

struct pk_error *pk_raw_module_init(struct pk_raw_module *module, const struct pk_raw_part *part,
                                    const struct pk_raw_options *options) {
    *module = (struct pk_raw_module){
        .shape = {.variant = part->variant & ~PK_VARIANT_DEBUG_CORRELATED,
                  .sources.raw_versions = 1U << part->version},
        .offsets = part->fingerprint.offsets,
        .row_count = part->records.count,
        .counter_count = part->counters.size / pk_raw_counter_size(part->variant),
    };
    struct pk_instr_profile *const shape = &module->shape;
    PK_TRY(pk_read_build_ids(part->build_ids, shape));
    PK_CLEANUP(maker_deinit)
    struct module_maker maker = {module, part, options, .correlated.arena = &module->names};
    if (!options->skips_names)
        PK_TRY(pk_read_names(part->names, options->threads, &module->names, &maker.names));
    PK_TRY(correlate(&maker));
    PK_TRY(add_records(&maker));
    /* With single-byte counters, padding cannot be told from coverage. */
    if (pk_raw_counter_size(part->variant) > 1)
        PK_TRY(find_gaps(module, part));
    PK_TRY(pk_read_names(part->vtable_names, 1, &shape->arena, &shape->vtable_names));
    return module->has_call_sites ? pk_raw_map_functions(part, &module->functions) : NULL;
}

size_t pk_raw_module_memory(const struct pk_raw_module *module) {
    enum { BYTES_PER_FUNCTION = 80, BYTES_PER_SITE = 128 };
    return sizeof *module + module->row_count * BYTES_PER_FUNCTION +
           (size_t)module->site_count * BYTES_PER_SITE + module->counter_count * sizeof(uint64_t);
}

void pk_raw_module_deinit(struct pk_raw_module *module) {
    pk_instr_profile_deinit(&module->shape);
    pk_arena_deinit(&module->names);
    pk_vector_deinit(&module->blocks);
    pk_vector_deinit(&module->nameless);
    pk_vector_deinit(&module->gaps);
    pk_map_deinit(&module->functions);
}
