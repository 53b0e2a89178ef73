#include "instr/raw/tally.h"

#include "instr/raw/addresses.h"
#include "instr/sections.h"

/* The compiler maps this onto SSE2, NEON or plain words. */
typedef uint64_t lanes __attribute__((vector_size(16), aligned(1), may_alias));

enum { WORDS_PER_STEP = 8, LANES_PER_STEP = WORDS_PER_STEP * sizeof(uint64_t) / sizeof(lanes) };

/* The OR of all counters, which is at least the largest of them and less than twice that. */
static uint64_t or_words(const uint8_t *words, size_t count) {
    lanes bits = {0};
    size_t i = 0;
    for (; i + WORDS_PER_STEP <= count; i += WORDS_PER_STEP) {
        const lanes *const step = (const lanes *)(words + i * 8);
        bits |= (step[0] | step[1]) | (step[2] | step[3]);
    }
    uint64_t result = bits[0] | bits[1];
    for (; i < count; i++)
        result |= pk_load64(words + i * 8, false);
    return result;
}

static void add_words(uint64_t *sums, const struct pk_raw_part *part, uint64_t weight) {
    const uint8_t *const words = part->counters.data;
    const size_t count = part->counters.size / 8;
    const bool swap = part->records.target.swap;
    size_t i = 0;
    for (; weight == 1 && !swap && i + WORDS_PER_STEP <= count; i += WORDS_PER_STEP) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANES_PER_STEP; lane++)
            ((lanes *)(sums + i))[lane] += ((const lanes *)(words + i * 8))[lane];
    }
    for (; i < count; i++)
        sums[i] += pk_load64(words + i * 8, swap) * weight;
}

static void add_covered_bytes(uint64_t *sums, struct pk_bytes bytes, uint64_t weight) {
    for (size_t i = 0; i < bytes.size; i++)
        sums[i] += (bytes.data[i] == 0) * weight;
}

static struct pk_error *add_sites(struct pk_raw_tally *tally, const struct pk_stored_block *block,
                                  uint32_t site, const struct pk_raw_addresses *addresses,
                                  uint64_t weight) {
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const struct pk_stored_sites sites = block->kinds[kind];
        const uint8_t *stored = sites.values;
        for (uint32_t i = 0; i < sites.site_count; i++, site++) {
            for (unsigned left = sites.value_counts[i]; left; left--) {
                const struct pk_value value = pk_next_stored_value(&stored, block->swap);
                PK_TRY(pk_value_table_add(&tally->values, site,
                                          pk_raw_resolve(addresses, kind, value.value),
                                          pk_saturating_multiply(value.count, weight)));
            }
        }
    }
    return NULL;
}

static struct pk_error *add_values(struct pk_raw_tally *tally, const struct pk_raw_part *part,
                                   uint64_t weight) {
    const struct pk_raw_module *const module = tally->module;
    PK_CLEANUP(pk_raw_addresses_deinit) struct pk_raw_addresses addresses = {0};
    PK_TRY(pk_raw_addresses_init(&addresses, module, part));
    struct pk_cursor cursor = part->values;
    for (size_t i = 0; i < module->first_sites.count; i++) {
        struct pk_stored_block block;
        PK_TRY(pk_read_value_block(&cursor, &block));
        if (module->first_sites.items[i] != PK_NONE)
            PK_TRY(add_sites(tally, &block, module->first_sites.items[i], &addresses, weight));
    }
    return NULL;
}

struct pk_error *pk_raw_tally_add(struct pk_raw_tally *tally, const struct pk_raw_part *part,
                                  uint64_t weight, bool *added) {
    const bool is_bytes = pk_raw_counter_size(part->variant) == 1;
    const size_t count = part->counters.size / pk_raw_counter_size(part->variant);
    uint64_t bound = is_bytes ? 1 : or_words(part->counters.data, count);
    if (!is_bytes && part->records.target.swap)
        bound = __builtin_bswap64(bound);
    const uint64_t new_bound =
        pk_saturating_add(tally->bound, pk_saturating_multiply(bound, weight));
    *added = bound <= PK_LARGEST_RAW_COUNT && new_bound <= PK_LARGEST_COUNT;
    if (!*added)
        return NULL;

    if (!tally->runs) {
        PK_TRY(pk_allocate(&tally->counters, count));
        PK_TRY(pk_allocate(&tally->bitmap, part->bitmap.size));
    }
    tally->runs++;
    tally->bound = new_bound;
    if (is_bytes)
        add_covered_bytes(tally->counters, part->counters, weight);
    else
        add_words(tally->counters, part, weight);
    for (size_t i = 0; i < part->bitmap.size; i++)
        tally->bitmap[i] |= part->bitmap.data[i];
    return pk_cursor_left(&part->values) ? add_values(tally, part, weight) : NULL;
}

struct pk_error *pk_raw_tally_view(const struct pk_raw_tally *tally,
                                   struct pk_instr_profile *view) {
    *view = tally->module->shape;
    view->counters.items = tally->counters;
    view->bitmaps.items = tally->bitmap;
    return pk_value_table_export(&tally->values, tally->module->site_count, view);
}

void pk_raw_tally_view_deinit(struct pk_instr_profile *view) {
    pk_vector_deinit(&view->site_ends);
    pk_vector_deinit(&view->values);
}

void pk_raw_tally_deinit(struct pk_raw_tally *tally) {
    free(tally->counters);
    free(tally->bitmap);
    pk_value_table_deinit(&tally->values);
    *tally = (struct pk_raw_tally){0};
}
