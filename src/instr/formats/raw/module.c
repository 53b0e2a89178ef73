#include "instr/formats/raw/module.h"

#include <inttypes.h>

#include "base/number.h"
#include "instr/name_table.h"
#include "instr/sections.h"

/* Copies of a weak function share counters, but sharing must not multiply a small file. */
enum { MOST_SHARING = 64 };
enum { LOOKAHEAD = 8 };

static uint64_t hash_section(const struct pk_cursor *section) {
    return pk_hash_bytes(section->next, pk_cursor_left(section));
}

static struct pk_place place_of_row(const struct pk_raw_part *part, size_t index) {
    const struct pk_raw_records *const records = &part->records;
    return index >= records->count
               ? part->place
               : pk_at_byte(part->place.path,
                            pk_cursor_offset(&records->bytes) + index * records->layout.size);
}

static bool lies_within(uint64_t offset, uint64_t size, size_t section_size) {
    return offset <= section_size && size <= section_size - offset;
}

static struct pk_error *check_rows(const struct pk_raw_module *module,
                                   const struct pk_raw_part *part) {
    const unsigned counter_size = pk_raw_counter_size(part->variant);
    const unsigned timestamp_size = part->variant & PK_VARIANT_TEMPORAL ? PK_RAW_TIMESTAMP_SIZE : 0;
    uint64_t claimed = 0, sites = 0;
    for (size_t i = 0; i < module->rows.count; i++) {
        const struct pk_raw_row *const row = &module->rows.items[i];
        const uint64_t size = (uint64_t)row->counter_count * counter_size;
        if (size <= timestamp_size)
            return pk_error_damaged(place_of_row(part, i), "a function has no counters");
        if (row->counters % counter_size ||
            !lies_within(row->counters, size, part->counters.size) ||
            !lies_within(row->bitmap, row->bitmap_size, part->bitmap.size))
            return pk_error_damaged(place_of_row(part, i),
                                    "a function's counters or bitmap lie outside their section");
        claimed += size + row->bitmap_size;
        for (uint64_t counts = row->site_counts; counts; counts >>= 16)
            sites += (uint16_t)counts;
    }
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

static struct pk_error *add_records(struct pk_raw_module *module, const struct pk_name_list *list,
                                    const struct pk_raw_options *options) {
    PK_CLEANUP(pk_name_table_deinit) struct pk_name_table names = {0};
    PK_TRY(pk_name_table_add(&names, list, options->threads));
    const uint64_t variant = module->shape.variant;
    const unsigned counter_size = pk_raw_counter_size(variant);
    const unsigned skipped =
        variant & PK_VARIANT_TEMPORAL ? PK_RAW_TIMESTAMP_SIZE / counter_size : 0;

    PK_TRY(pk_vector_reserve(&module->shape.records, module->rows.count));
    for (size_t i = 0; i < module->rows.count; i++) {
        const struct pk_raw_row *const row = &module->rows.items[i];
        if (i + LOOKAHEAD < module->rows.count)
            pk_index_prefetch(&names.index, row[LOOKAHEAD].md5);
        struct pk_instr_record record = {
            .name = options->skips_names ? pk_str_of("?") : pk_name_table_find(&names, row->md5),
            .md5 = row->md5,
            .hash = row->hash,
            .first_counter = (uint32_t)(row->counters / counter_size) + skipped,
            .counter_count = row->counter_count - skipped,
            .first_bitmap_byte = (uint32_t)row->bitmap,
            .bitmap_size = row->bitmap_size,
            .first_site = module->site_count,
        };
        for (unsigned kind = 0; kind < PK_VALUE_KINDS; kind++)
            record.site_counts[kind] = (uint16_t)(row->site_counts >> (16 * kind));
        if (row->site_counts) {
            PK_TRY(pk_vector_push(&module->rows_with_sites, (uint32_t)i));
            PK_TRY(pk_vector_push(&module->first_sites,
                                  record.name.size ? record.first_site : PK_NONE));
        }
        if (record.name.size) {
            module->shape.records.items[module->shape.records.count++] = record;
            module->site_count += pk_instr_sites_before(&record, PK_VALUE_KINDS);
            module->has_call_sites |= record.site_counts[PK_VALUE_CALL_TARGET] > 0;
        }
    }
    return NULL;
}

static struct pk_error *take_own_records(struct pk_raw_module *module,
                                         const struct pk_raw_part *part,
                                         const struct pk_raw_options *options,
                                         struct pk_name_list *names) {
    const struct pk_raw_records *const records = &part->records;
    PK_TRY(pk_vector_reserve(&module->rows, records->count));
    for (size_t i = 0; i < records->count; i++)
        module->rows.items[module->rows.count++] = pk_raw_decode_row(records, i, records->target);
    return options->skips_names
               ? NULL
               : pk_read_names(part->names, options->threads, &module->shape.arena, names);
}

void pk_raw_functions_deinit(struct pk_raw_functions *functions) {
    pk_vector_deinit(&functions->rows);
    pk_vector_deinit(&functions->names);
}

static struct pk_error *find_gaps(struct pk_raw_module *module, const struct pk_raw_part *part) {
    /* As a rule, each function's counters follow those of the one before. */
    uint64_t next = 0;
    for (size_t i = 0; i < module->rows.count && module->rows.items[i].counters == next; i++)
        next += module->rows.items[i].counter_count * sizeof(uint64_t);
    if (next == part->counters.size)
        return NULL;
    PK_AUTO_VECTOR(struct pk_pair) claims = {0};
    for (size_t i = 0; i < module->rows.count; i++) {
        const struct pk_raw_row *const row = &module->rows.items[i];
        PK_TRY(pk_vector_push(
            &claims, (struct pk_pair){row->counters, row->counter_count * sizeof(uint64_t)}));
    }
    PK_TRY(pk_vector_push(&claims, (struct pk_pair){part->counters.size, 0}));
    PK_TRY(pk_sort_pairs(claims.items, claims.count));
    uint64_t claimed = 0;
    for (size_t i = 0; i < claims.count; i++) {
        if (claims.items[i].key > claimed)
            PK_TRY(pk_vector_push(&module->gaps, (struct pk_pair){claimed, claims.items[i].key}));
        claimed = pk_max(claimed, claims.items[i].key + claims.items[i].value);
    }
    return NULL;
}

/* A program may mix objects that were built for correlation with objects that were not. */
static struct pk_error *take_correlated_records(struct pk_raw_module *module,
                                                const struct pk_raw_part *part,
                                                struct pk_correlator correlator,
                                                struct pk_name_list *names) {
    PK_CLEANUP(pk_raw_functions_deinit)
    struct pk_raw_functions found = {.arena = &module->shape.arena};
    if (correlator.supply)
        PK_TRY(correlator.supply(correlator.context, part, &module->shape.build_ids, &found));
    PK_TRY(pk_vector_append(&module->rows, found.rows.items, found.rows.count));
    PK_TRY(pk_vector_append(names, found.names.items, found.names.count));
    const bool needs_debug_info = part->variant & PK_VARIANT_DEBUG_CORRELATED;
    if (found.rows.count || !part->counters.size || (part->records.count && !needs_debug_info))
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

struct pk_error *pk_raw_map_functions(const struct pk_raw_module *module,
                                      const struct pk_raw_records *records, uint64_t anchor,
                                      struct pk_map *functions) {
    for (size_t row = 0; row < records->count; row++) {
        const uint64_t offset = pk_raw_function_offset(records, row, anchor);
        const uint64_t md5 = module->rows.items[row].md5;
        if (offset == PK_RAW_NO_OFFSET)
            continue;
        /* The linker may have folded several functions into one. */
        uint64_t *const earlier = pk_map_find(functions, offset);
        if (earlier)
            *earlier = pk_min(*earlier, md5);
        else
            PK_TRY(pk_map_insert(functions, offset, md5));
    }
    return NULL;
}

/* Fills in the function offsets from the first part that is seen. */
static struct pk_error *locate_functions(struct pk_raw_module *module,
                                         const struct pk_raw_part *part) {
    const struct pk_raw_records *const records = &part->records;
    if (!records->count)
        return NULL;
    while (module->anchor_row + 1 < records->count &&
           !pk_raw_function_address(records, module->anchor_row))
        module->anchor_row++;
    const uint64_t anchor = pk_raw_function_address(records, module->anchor_row);
    PK_TRY(pk_allocate(&module->function_offsets, records->count));
    for (size_t row = 0; row < records->count; row++)
        module->function_offsets[row] = pk_raw_function_offset(records, row, anchor);
    return pk_raw_map_functions(module, records, anchor, &module->functions);
}

struct pk_error *pk_raw_module_init(struct pk_raw_module *module, const struct pk_raw_part *part,
                                    const struct pk_raw_options *options) {
    *module = (struct pk_raw_module){
        .shape = {.variant = part->variant & ~PK_VARIANT_DEBUG_CORRELATED,
                  .sources.raw_versions = 1U << part->version},
        .counter_count = part->counters.size / pk_raw_counter_size(part->variant),
    };
    struct pk_instr_profile *const shape = &module->shape;
    PK_TRY(pk_read_build_ids(part->build_ids, shape));
    PK_AUTO_FREE struct pk_name_list names = {0};
    PK_TRY(take_own_records(module, part, options, &names));
    PK_TRY(take_correlated_records(module, part, options->correlator, &names));
    PK_TRY(check_rows(module, part));
    /* With single-byte counters, padding cannot be told from coverage. */
    if (pk_raw_counter_size(part->variant) > 1)
        PK_TRY(find_gaps(module, part));
    PK_TRY(add_records(module, &names, options));
    PK_TRY(pk_read_names(part->vtable_names, 1, &shape->arena, &shape->vtable_names));
    return module->has_call_sites ? locate_functions(module, part) : NULL;
}

/* Both halves of the product: the low one alone would let changes in high bits cancel. */
static inline uint64_t fold_product(uint64_t first, uint64_t second) {
    const unsigned __int128 product = (unsigned __int128)first * second;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Hashing is cheaper on one word than on six. The constants keep a zero from hiding its partner. */
static inline uint64_t fold_row(struct pk_raw_row row) {
    const uint64_t sizes = row.counter_count | (uint64_t)row.bitmap_size << 32;
    return fold_product(row.md5 ^ 0x9e3779b97f4a7c15U, row.counters ^ 0xbf58476d1ce4e5b9U) +
           fold_product(row.hash ^ 0x94d049bb133111ebU, sizes ^ 0xd6e8feb86659fd93U) +
           fold_product(row.bitmap ^ 0xc2b2ae3d27d4eb4fU, row.site_counts ^ 0xe7037ed1a0b428dbU);
}

static inline __attribute__((always_inline)) uint64_t hash_rows(struct pk_raw_records records,
                                                                struct pk_raw_target target) {
    enum { ROWS_PER_BATCH = 512 };
    uint64_t hash = records.count;
    for (size_t first = 0; first < records.count; first += ROWS_PER_BATCH) {
        uint64_t folded[ROWS_PER_BATCH];
        const size_t count = pk_min(ROWS_PER_BATCH, records.count - first);
        for (size_t i = 0; i < count; i++) {
            pk_prefetch_stream(records.bytes.next + (first + i) * records.layout.size);
            folded[i] = fold_row(pk_raw_decode_row(&records, first + i, target));
        }
        hash = pk_hash_pair(hash, pk_hash_bytes(folded, count * sizeof *folded));
    }
    return hash;
}

uint64_t pk_raw_module_fingerprint(const struct pk_raw_part *part) {
    const struct pk_raw_target target = part->records.target;
    const uint64_t facts[] = {
        target.pointer_size == 8 && !target.swap
            ? hash_rows(part->records, (struct pk_raw_target){8, false})
            : hash_rows(part->records, target),
        hash_section(&part->build_ids),
        hash_section(&part->names),
        hash_section(&part->vtable_names),
        part->variant | part->version,
        target.swap,
        part->counters.size,
        part->bitmap.size,
    };
    return pk_hash_bytes(facts, sizeof facts);
}

static struct pk_error *check_value_blocks(const struct pk_raw_module *module,
                                           struct pk_cursor *file) {
    for (size_t i = 0; i < module->rows_with_sites.count; i++) {
        const struct pk_place place = pk_cursor_place(file);
        struct pk_stored_block block;
        PK_TRY(pk_read_value_block(file, &block));
        const uint64_t expected = module->rows.items[module->rows_with_sites.items[i]].site_counts;
        for (unsigned kind = 0; !block.is_blank && kind < PK_VALUE_KINDS; kind++)
            if (block.kinds[kind].site_count != (uint16_t)(expected >> (16 * kind)))
                return pk_error_damaged(place, "a value profile and its function's record disagree "
                                               "on the number of sites");
    }
    return NULL;
}

static size_t count_used(const struct pk_raw_part *part, uint64_t start, uint64_t end) {
    const unsigned size = pk_raw_counter_size(part->variant);
    size_t used = 0;
    for (uint64_t at = start; at + size <= end; at += size)
        used += size == 1 ? !part->counters.data[at] : !!pk_load64(part->counters.data + at, false);
    return used;
}

size_t pk_raw_count_used(const struct pk_raw_part *part) {
    return count_used(part, 0, part->counters.size);
}

static size_t count_unclaimed(const struct pk_raw_module *module, const struct pk_raw_part *part) {
    size_t unclaimed = 0;
    for (size_t i = 0; i < module->gaps.count; i++)
        unclaimed += count_used(part, module->gaps.items[i].key, module->gaps.items[i].value);
    return unclaimed;
}

size_t pk_raw_module_count_skipped(const struct pk_raw_module *module,
                                   const struct pk_raw_part *part) {
    size_t skipped = count_unclaimed(module, part);
    const size_t named = module->shape.records.count;
    const uint64_t size = pk_raw_counter_size(part->variant);
    /* The records are the named rows, in their order. */
    for (size_t i = 0, next = 0; named < module->rows.count && i < module->rows.count; i++) {
        const struct pk_raw_row *const row = &module->rows.items[i];
        if (next < named && module->shape.records.items[next].md5 == row->md5)
            next++;
        else
            skipped += count_used(part, row->counters, row->counters + row->counter_count * size);
    }
    return skipped;
}

static void warn_of_unclaimed_counts(const struct pk_raw_module *module,
                                     const struct pk_raw_part *part,
                                     const struct pk_reporter *reporter) {
    const size_t unclaimed = count_unclaimed(module, part);
    if (unclaimed)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_INCOMPATIBLE, part->place,
                             "if some objects were built for correlation, name the binary, and "
                             "keep their debug information",
                             "%zu counts are skipped: no record describes a function for them",
                             unclaimed));
}

struct pk_error *pk_raw_module_find_values(const struct pk_raw_module *module,
                                           struct pk_cursor *file, struct pk_raw_part *part,
                                           const struct pk_reporter *reporter) {
    const size_t nameless = module->rows.count - module->shape.records.count;
    if (nameless)
        pk_warn(reporter, pk_error_damaged(pk_cursor_place(&part->names),
                                           "%zu of %zu functions have no name, and are skipped",
                                           nameless, module->rows.count));
    warn_of_unclaimed_counts(module, part, reporter);
    part->values = *file;
    struct pk_raw_target next_target;
    const bool ends_here =
        !pk_cursor_left(file) ||
        (pk_cursor_left(file) >= 8 && pk_raw_target_from_magic(file->next, &next_target));
    if (!ends_here)
        PK_TRY(check_value_blocks(module, file));
    else if (module->rows_with_sites.count)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_MALFORMED, pk_cursor_place(file),
                             "LLVM's runtime writes none in continuous mode (%c) or to a buffer",
                             "the value profiles are missing; only the counters are used"));
    part->values.end = file->next;
    return NULL;
}

size_t pk_raw_module_memory(const struct pk_raw_module *module) {
    enum { BYTES_PER_FUNCTION = 256 };
    return sizeof *module + module->rows.count * BYTES_PER_FUNCTION +
           module->counter_count * sizeof(uint64_t);
}

void pk_raw_module_deinit(struct pk_raw_module *module) {
    pk_instr_profile_deinit(&module->shape);
    pk_vector_deinit(&module->rows);
    pk_vector_deinit(&module->rows_with_sites);
    pk_vector_deinit(&module->first_sites);
    pk_vector_deinit(&module->gaps);
    pk_free_pointer((void *)&module->function_offsets);
    pk_map_deinit(&module->functions);
}
