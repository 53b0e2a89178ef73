#include "instr/formats/raw/tally.h"

#include "instr/formats/raw/addresses.h"
#include "instr/sections.h"

/* The compiler maps this onto SSE2, NEON or plain words. */
typedef uint64_t lanes __attribute__((vector_size(16), aligned(1), may_alias));

enum { LANES_PER_LINE = PK_CACHE_LINE / sizeof(lanes), MEMOS_PER_SITE = 8, LOOKAHEAD = 4 };

/* Most code never runs, so the lines that counted are listed first, and only their sums fetched. */
static uint64_t add_lines(lanes *sums, const lanes *counters, size_t line_count) {
    uint16_t used[sizeof(struct pk_window) / PK_CACHE_LINE] = {0};
    size_t used_count = 0;
    for (size_t i = 0; i < line_count * LANES_PER_LINE; i += LANES_PER_LINE) {
        const lanes bits = (counters[i] | counters[i + 1]) | (counters[i + 2] | counters[i + 3]);
        used[used_count] = (uint16_t)i;
        used_count += (bits[0] | bits[1]) != 0;
    }
    for (size_t i = 0; i < used_count; i++)
        __builtin_prefetch(&sums[used[i]]);
    lanes all_bits = {0};
    for (size_t i = 0; i < used_count; i++) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANES_PER_LINE; lane++) {
            sums[used[i] + lane] += counters[used[i] + lane];
            all_bits |= counters[used[i] + lane];
        }
    }
    return all_bits[0] | all_bits[1];
}

/*
 * Adds a window of counters modulo 2^64, so a negated weight undoes it. Returns the OR of all
 * counters, which is at least the largest of them and less than twice that.
 */
static uint64_t add_words(uint64_t *sums, struct pk_bytes counters, bool swap, uint64_t weight) {
    const size_t lines = weight == 1 && !swap ? counters.size / PK_CACHE_LINE : 0;
    uint64_t all_bits = add_lines((lanes *)sums, (const lanes *)counters.data, lines);
    for (size_t i = lines * PK_CACHE_LINE / sizeof *sums; i < counters.size / sizeof *sums; i++) {
        const uint64_t counter = pk_load64(counters.data + (i * sizeof *sums), swap);
        sums[i] += counter * weight;
        all_bits |= counter;
    }
    return all_bits;
}

static uint64_t add_covered_bytes(uint64_t *sums, struct pk_bytes counters, uint64_t weight) {
    for (size_t i = 0; i < counters.size; i++)
        sums[i] += (counters.data[i] == 0) * weight;
    return 1;
}

static uint64_t add_counters(uint64_t *sums, const struct pk_raw_part *part, uint64_t weight) {
    const unsigned size = pk_raw_counter_size(part->variant);
    struct pk_window window;
    uint64_t bound = 0;
    for (struct pk_bytes rest = part->counters; rest.size;) {
        const struct pk_bytes counters = pk_file_window(part->file, &rest, size, &window);
        bound |= size == 1 ? add_covered_bytes(sums, counters, weight)
                           : add_words(sums, counters, part->records.target.swap, weight);
        sums += counters.size / size;
    }
    return bound;
}

/*
 * Runs see the same few values at a site again and again. Remembering their rows, site by site,
 * turns two lookups at random places into one that follows the order of the file.
 */
struct pk_value_memo {
    int32_t key; /* A size, or a function's offset. */
    uint32_t row_plus_one;
};

static inline struct pk_value_memo *memos_of(const struct pk_raw_tally *tally, uint32_t site) {
    return &tally->memos[(size_t)site * MEMOS_PER_SITE];
}

/* Null for a value that cannot be remembered. */
static inline struct pk_value_memo *find_memo(const struct pk_raw_tally *tally, uint32_t site,
                                              int64_t key) {
    if (key != (int32_t)key)
        return NULL;
    struct pk_value_memo *memo = memos_of(tally, site);
    for (unsigned i = 1; i < MEMOS_PER_SITE && memo->row_plus_one && memo->key != key; i++)
        memo++;
    return memo;
}

/* Unknown targets are ranked among each other, so from the first of them on a site goes as one. */
static __attribute__((noinline)) struct pk_error *
add_rest_of_site(struct pk_raw_tally *tally, const struct pk_raw_addresses *addresses,
                 struct pk_seen_site site, uint64_t weight) {
    struct pk_value values[PK_MOST_VALUES_PER_SITE];
    pk_raw_resolve_site(addresses, site, values);
    return pk_value_table_add_ranked(&tally->values, site.number,
                                     (struct pk_site){values, site.count}, weight);
}

static inline struct pk_error *add_site(struct pk_raw_tally *tally,
                                        const struct pk_raw_addresses *addresses,
                                        struct pk_seen_site site, uint64_t weight) {
    const enum pk_value_kind kind = site.kind;
    const bool swap = addresses->part->records.target.swap;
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
                return add_rest_of_site(tally, addresses, site, weight);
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

/* A site's memos are fetched first, and then the rows that they name. */
PK_PREFETCHER static inline void prefetch_after(const struct pk_raw_tally *tally,
                                                const struct pk_seen_sites *seen, size_t position) {
    if (position + (size_t)2 * LOOKAHEAD >= seen->count || !tally->values.rows.count)
        return;
    const struct pk_seen_site *const site = &seen->items[position];
    __builtin_prefetch(memos_of(tally, site[(size_t)2 * LOOKAHEAD].number));
    const struct pk_value_memo *const memos = memos_of(tally, site[LOOKAHEAD].number);
    for (unsigned i = 0; i < MEMOS_PER_SITE; i++)
        __builtin_prefetch(
            &tally->values.rows.items[memos[i].row_plus_one - !!memos[i].row_plus_one].count);
}

static struct pk_error *add_values(struct pk_raw_tally *tally, const struct pk_raw_run *run,
                                   uint64_t weight) {
    PK_CLEANUP(pk_raw_addresses_deinit) struct pk_raw_addresses addresses = {0};
    PK_TRY(pk_raw_addresses_init(&addresses, tally->module, &run->part));
    for (size_t i = 0; i < run->seen.count; i++) {
        prefetch_after(tally, &run->seen, i);
        PK_TRY(add_site(tally, &addresses, run->seen.items[i], weight));
    }
    return NULL;
}

struct pk_error *pk_raw_tally_add(struct pk_raw_tally *tally, const struct pk_raw_run *run,
                                  uint64_t weight, bool *added) {
    const struct pk_raw_part *const part = &run->part;
    if (!tally->counters) {
        PK_TRY(pk_allocate(&tally->counters, tally->module->counter_count));
        PK_TRY(pk_allocate(&tally->bitmap, part->bitmap.size));
        PK_TRY(pk_allocate(&tally->memos, (size_t)tally->module->site_count * MEMOS_PER_SITE));
    }
    const uint64_t bound = add_counters(tally->counters, part, weight);
    const uint64_t new_bound =
        pk_saturating_add(tally->bound, pk_saturating_multiply(bound, weight));
    *added = bound <= PK_LARGEST_RAW_COUNT && new_bound <= PK_LARGEST_COUNT;
    if (!*added) {
        add_counters(tally->counters, part, -weight);
        return NULL;
    }
    tally->runs++;
    tally->bound = new_bound;
    for (size_t i = 0; i < part->bitmap.size; i++)
        tally->bitmap[i] |= part->bitmap.data[i];
    return run->seen.count ? add_values(tally, run, weight) : NULL;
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
