#include "instr/formats/raw/tally.h"

#include "instr/formats/raw/addresses.h"
#include "instr/sections.h"

/* The compiler maps this onto SSE2, NEON or plain words. */
typedef uint64_t lanes __attribute__((vector_size(16), aligned(1), may_alias));

enum { WORDS_PER_LINE = 8, MEMOS_PER_SITE = 8 };

/*
 * Adds modulo 2^64, so a negated weight undoes it. Returns the OR of all counters, which is at
 * least the largest of them and less than twice that.
 */
static uint64_t add_words(uint64_t *sums, const struct pk_raw_part *part, uint64_t weight) {
    const uint8_t *const words = part->counters.data;
    const size_t count = part->counters.size / 8;
    const bool swap = part->records.target.swap;
    lanes all_bits = {0};
    size_t i = 0;
    for (; weight == 1 && !swap && i + WORDS_PER_LINE <= count; i += WORDS_PER_LINE) {
        const lanes *const line = (const lanes *)(words + i * 8);
        pk_prefetch_stream(line);
        const lanes bits = (line[0] | line[1]) | (line[2] | line[3]);
        all_bits |= bits;
        /* Most code never runs, and its sums need not be fetched. A branch would cost more. */
        lanes unused[4] = {0};
        lanes *const to = bits[0] | bits[1] ? (lanes *)(sums + i) : unused;
        to[0] += line[0];
        to[1] += line[1];
        to[2] += line[2];
        to[3] += line[3];
    }
    uint64_t result = all_bits[0] | all_bits[1];
    for (; i < count; i++) {
        const uint64_t counter = pk_load64(words + i * 8, swap);
        sums[i] += counter * weight;
        result |= counter;
    }
    return result;
}

static uint64_t add_covered_bytes(uint64_t *sums, const struct pk_raw_part *part, uint64_t weight) {
    const struct pk_bytes bytes = part->counters;
    for (size_t i = 0; i < bytes.size; i++)
        sums[i] += (bytes.data[i] == 0) * weight;
    return 1;
}

/*
 * Runs see the same few values at a site again and again. Remembering their rows, site by site,
 * turns two lookups at random places into one that follows the order of the file.
 */
struct pk_value_memo {
    int32_t key; /* A size, or a function's offset. */
    uint32_t row_plus_one;
};

/* Null for a value that cannot be remembered. */
static inline struct pk_value_memo *find_memo(const struct pk_raw_tally *tally, uint32_t site,
                                              int64_t key) {
    if (key != (int32_t)key)
        return NULL;
    struct pk_value_memo *memo = &tally->memos[(size_t)site * MEMOS_PER_SITE];
    for (unsigned i = 1; i < MEMOS_PER_SITE && memo->row_plus_one && memo->key != key; i++)
        memo++;
    return memo;
}

/* A site's values in a run, from `stored` on. */
struct stored_site {
    const uint8_t *stored;
    unsigned count;
    uint32_t number;
};

/* Unknown targets are ranked among each other, so from the first of them on a site goes as one. */
static __attribute__((noinline)) struct pk_error *
add_rest_of_site(struct pk_raw_tally *tally, const struct pk_raw_addresses *addresses,
                 enum pk_value_kind kind, struct stored_site site, uint64_t weight) {
    struct pk_value values[PK_MOST_VALUES_PER_SITE];
    for (unsigned i = 0; i < site.count; i++) {
        values[i] = pk_next_stored_value(&site.stored, addresses->part->records.target.swap);
        values[i].value = pk_raw_resolve(addresses, kind, values[i].value);
    }
    return pk_value_table_add_ranked(&tally->values, site.number,
                                     (struct pk_site){values, site.count}, weight);
}

static inline struct pk_error *add_site(struct pk_raw_tally *tally,
                                        const struct pk_raw_addresses *addresses,
                                        enum pk_value_kind kind, struct stored_site site, bool swap,
                                        uint64_t weight) {
    const bool is_call = kind == PK_VALUE_CALL_TARGET;
    const uint64_t anchor = is_call ? addresses->anchor : 0;
    const bool means_the_same_in_every_run =
        is_call ? addresses->functions == &tally->module->functions : kind == PK_VALUE_MEMOP_SIZE;
    for (; site.count; site.count--) {
        const uint8_t *next = site.stored;
        const struct pk_value value = pk_next_stored_value(&next, swap);
        const int64_t key = (int64_t)(value.value - anchor);
        struct pk_value_memo *const memo =
            means_the_same_in_every_run ? find_memo(tally, site.number, key) : NULL;
        uint32_t row;
        if (memo && memo->row_plus_one && memo->key == key) {
            row = memo->row_plus_one - 1;
        } else {
            const uint64_t resolved = pk_raw_resolve(addresses, kind, value.value);
            if (PK_UNLIKELY(!resolved) && kind != PK_VALUE_MEMOP_SIZE)
                return add_rest_of_site(tally, addresses, kind, site, weight);
            uint32_t found;
            PK_TRY(pk_value_table_find(&tally->values, site.number, resolved, 0, &found));
            row = found;
            if (memo)
                *memo = (struct pk_value_memo){(int32_t)key, row + 1};
        }
        uint64_t *const count = &tally->values.rows.items[row].count;
        *count = pk_saturating_add(*count, pk_saturating_multiply(value.count, weight));
        site.stored = next;
    }
    return NULL;
}

static struct pk_error *add_sites(struct pk_raw_tally *tally, const struct pk_stored_block *block,
                                  uint32_t site, const struct pk_raw_addresses *addresses,
                                  uint64_t weight) {
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const struct pk_stored_sites sites = block->kinds[kind];
        const uint8_t *stored = sites.values;
        for (uint32_t i = 0; i < sites.site_count; i++, site++) {
            const unsigned count = sites.value_counts[i];
            if (!count)
                continue;
            PK_TRY(add_site(tally, addresses, kind, (struct stored_site){stored, count, site},
                            block->swap, weight));
            stored += count * sizeof(struct pk_value);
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
    if (!tally->counters) {
        PK_TRY(pk_allocate(&tally->counters, tally->module->counter_count));
        PK_TRY(pk_allocate(&tally->bitmap, part->bitmap.size));
        PK_TRY(pk_allocate(&tally->memos, (size_t)tally->module->site_count * MEMOS_PER_SITE));
    }
    const bool is_bytes = pk_raw_counter_size(part->variant) == 1;
    const uint64_t bound = is_bytes ? add_covered_bytes(tally->counters, part, weight)
                                    : add_words(tally->counters, part, weight);
    const uint64_t new_bound =
        pk_saturating_add(tally->bound, pk_saturating_multiply(bound, weight));
    *added = bound <= PK_LARGEST_RAW_COUNT && new_bound <= PK_LARGEST_COUNT;
    if (!*added) {
        (is_bytes ? add_covered_bytes : add_words)(tally->counters, part, -weight);
        return NULL;
    }
    tally->runs++;
    tally->bound = new_bound;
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
    free(tally->memos);
    pk_value_table_deinit(&tally->values);
    *tally = (struct pk_raw_tally){0};
}
