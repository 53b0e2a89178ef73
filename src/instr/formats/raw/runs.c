#include "instr/formats/raw/runs.h"

#include "instr/sections.h"

/* There is room in `seen` for all the sites. Most saw nothing, at random, so there is no branch. */
static void list_sites(const struct pk_stored_block *block, uint32_t number,
                       struct pk_seen_sites *seen) {
    struct pk_seen_site *next = seen->items + seen->count;
    for (unsigned kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const struct pk_stored_sites sites = block->kinds[kind];
        const uint8_t *stored = sites.values;
        for (uint32_t i = 0; i < sites.site_count; i++) {
            const uint8_t count = sites.value_counts[i];
            *next = (struct pk_seen_site){stored, number++, count, (uint8_t)kind};
            next += count > 0;
            stored += count * sizeof(struct pk_value);
        }
    }
    seen->count = (size_t)(next - seen->items);
}

static struct pk_error *read_value_blocks(const struct pk_raw_module *module,
                                          struct pk_cursor *file, struct pk_seen_sites *seen) {
    PK_TRY(pk_vector_reserve(seen, module->site_count));
    for (size_t i = 0; i < module->blocks.count; i++) {
        const struct pk_raw_sites expected = module->blocks.items[i];
        const size_t start = pk_cursor_offset(file);
        pk_prefetch_stream(file->next);
        struct pk_stored_block block;
        PK_TRY(pk_read_value_block(file, &block));
        for (unsigned kind = 0; !block.is_blank && kind < PK_VALUE_KINDS; kind++)
            if (block.kinds[kind].site_count != (uint16_t)(expected.counts >> (16 * kind)))
                return pk_error_damaged(pk_at_byte(file->path, start),
                                        "a value profile and its function's record disagree "
                                        "on the number of sites");
        if (expected.first != PK_NONE)
            list_sites(&block, expected.first, seen);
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

size_t pk_raw_count_skipped(const struct pk_raw_run *run) {
    const struct pk_raw_module *const module = run->module;
    const struct pk_raw_part *const part = &run->part;
    size_t skipped = count_unclaimed(module, part);
    for (size_t i = 0; i < module->nameless.count; i++)
        skipped += count_used(part, module->nameless.items[i].key, module->nameless.items[i].value);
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

struct pk_error *pk_raw_find_values(struct pk_raw_run *run, struct pk_cursor *file,
                                    const struct pk_reporter *reporter) {
    const struct pk_raw_module *const module = run->module;
    const struct pk_raw_part *const part = &run->part;
    const size_t nameless = module->nameless.count;
    if (nameless)
        pk_warn(reporter, pk_error_damaged(pk_cursor_place(&part->names),
                                           "%zu of %zu functions have no name, and are skipped",
                                           nameless, module->row_count));
    warn_of_unclaimed_counts(module, part, reporter);
    struct pk_raw_target next_target;
    const bool ends_here =
        !pk_cursor_left(file) ||
        (pk_cursor_left(file) >= 8 && pk_raw_target_from_magic(file->next, &next_target));
    if (!ends_here)
        PK_TRY(read_value_blocks(module, file, &run->seen));
    else if (module->blocks.count)
        pk_warn(reporter,
                pk_error_new(PK_ERROR_MALFORMED, pk_cursor_place(file),
                             "LLVM's runtime writes none in continuous mode (%c) or to a buffer",
                             "the value profiles are missing; only the counters are used"));
    return NULL;
}
