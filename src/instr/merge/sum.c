#include "instr/merge/sum.h"

#include <stdatomic.h>

#include "base/parallel.h"
#include "instr/formats/indexed/format.h"

enum { FIRST_RAW_WITH_BITMAPS = 9 };

bool pk_add_counters(uint64_t *sums, const uint64_t *counters, size_t count, uint64_t weight) {
    bool overflowed = false;
    for (size_t i = 0; i < count; i++) {
        const uint64_t total =
            pk_saturating_add(sums[i], pk_saturating_multiply(counters[i], weight));
        overflowed |= total > PK_LARGEST_COUNT;
        sums[i] = pk_min(total, PK_LARGEST_COUNT);
    }
    return overflowed;
}

struct sum_addition {
    struct pk_instr_sum *sum;
    const struct pk_addend *addend;
    const struct pk_row_placements *placements;
    atomic_bool has_bitmaps;
};

static struct pk_error *add_sites(struct pk_value_table *values, const struct pk_instr_record *to,
                                  const struct pk_addend *addend, uint32_t first_site) {
    uint32_t site = 0;
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++)
        for (const uint32_t end = site + to->site_counts[kind]; site < end; site++)
            PK_TRY(pk_value_table_add_site(values, to->first_site + site, kind,
                                           pk_instr_site_at(addend->profile, first_site + site),
                                           addend->weight));
    return NULL;
}

static struct pk_sum_stripe *stripe_of(const struct sum_addition *addition, size_t record) {
    const uint32_t row = addition->placements->items[record].row;
    return &addition->sum->stripes[row / PK_ROWS_PER_STRIPE % PK_SUM_STRIPES];
}

static bool are_zero(const uint64_t *counters, size_t count) {
    static const uint64_t zeros[64];
    return count <= PK_COUNT_OF(zeros) && memcmp(counters, zeros, count * sizeof *zeros) == 0;
}

static void add_counts(uint64_t *sums, struct pk_row_note *note, const uint64_t *counters,
                       size_t count, const struct pk_addend *addend, uint64_t origin) {
    const bool is_first = note->origin == PK_NO_ORIGIN;
    if (counters[0] > PK_LARGEST_COUNT) {
        /* These are marks, not counts: hot wins over warm, and the rest is the first one's. */
        const uint64_t mark = pk_max(sums[0], counters[0]);
        if (origin <= note->origin)
            memcpy(sums, counters, count * sizeof *sums);
        sums[0] = mark;
    } else if (is_first && addend->weight == 1) {
        memcpy(sums, counters, count * sizeof *sums);
    } else {
        note->overflowed |= pk_add_counters(sums, counters, count, addend->weight);
    }
    note->origin = pk_min(note->origin, origin);
    note->is_sum = addend->is_sum || !is_first;
}

static struct pk_error *add_record(struct sum_addition *addition, size_t record,
                                   struct pk_value_table *values) {
    const struct pk_addend *const addend = addition->addend;
    const struct pk_row_placement from = addition->placements->items[record];
    const uint64_t *const counters = addend->profile->counters.items + from.first_counter;
    const uint64_t origin = addend->origin + record;

    const struct pk_sum_rows *const rows = &addition->sum->rows;
    const struct pk_instr_record *const to = &rows->profile.records.items[from.row];
    struct pk_row_note *const note = &rows->notes.items[from.row];
    /* Most code never runs. Its rows are then only read, and stay in the caches of all processors.
     */
    if (!note->is_sum || origin < note->origin || !are_zero(counters, to->counter_count))
        add_counts(rows->profile.counters.items + to->first_counter, note, counters,
                   to->counter_count, addend, origin);

    for (size_t i = 0; i < to->bitmap_size; i++)
        rows->profile.bitmaps.items[to->first_bitmap_byte + i] |=
            addend->profile->bitmaps.items[from.first_bitmap_byte + i];
    if (to->bitmap_size && !addition->has_bitmaps)
        addition->has_bitmaps = true;
    return pk_instr_has_sites(to) ? add_sites(values, to, addend, from.first_site) : NULL;
}

static struct pk_error *add_batch(void *context, struct pk_batch batch) {
    struct sum_addition *const addition = context;
    struct pk_error *error = NULL;
    pthread_rwlock_rdlock(&addition->sum->rows.lock);
    for (size_t i = batch.first; i < batch.end && !error;) {
        struct pk_sum_stripe *const stripe = stripe_of(addition, i);
        pthread_mutex_lock(&stripe->lock);
        while (i < batch.end && !error && stripe_of(addition, i) == stripe)
            error = add_record(addition, i++, &stripe->values);
        pthread_mutex_unlock(&stripe->lock);
    }
    pthread_rwlock_unlock(&addition->sum->rows.lock);
    return error;
}

static struct pk_error *intern_all(struct pk_interner *interner, const struct pk_name_list *names) {
    uint32_t number;
    for (size_t i = 0; i < names->count; i++)
        PK_TRY(pk_intern(interner, names->items[i], &number));
    return NULL;
}

/* llvm-cov tells the two layouts of bitmaps apart by the file's version. Text has none. */
static void note_bitmaps(struct pk_instr_sources *to, struct pk_instr_sources from) {
    const uint32_t versions =
        from.raw_versions >> FIRST_RAW_WITH_BITMAPS | from.indexed_versions >> PK_INDEXED_BITMAPS;
    if (versions)
        *(versions & 1 ? &to->has_bitmaps_of_18 : &to->has_later_bitmaps) = true;
}

static struct pk_error *add_all_but_records(const struct sum_addition *addition) {
    struct pk_instr_sum *const sum = addition->sum;
    const struct pk_instr_profile *const profile = addition->addend->profile;
    struct pk_sum_traits *const traits =
        addition->placements->count ? &sum->traits : &sum->bare_traits;
    traits->variant |= profile->variant;
    traits->sources.raw_versions |= profile->sources.raw_versions;
    traits->sources.indexed_versions |= profile->sources.indexed_versions;
    traits->sources.has_text |= profile->sources.has_text;
    if (addition->has_bitmaps)
        note_bitmaps(&traits->sources, profile->sources);
    PK_TRY(intern_all(&sum->other_names, &profile->other_names));
    PK_TRY(intern_all(&sum->vtable_names, &profile->vtable_names));
    return intern_all(&sum->build_ids, &profile->build_ids);
}

struct pk_error *pk_instr_sum_add_placed(struct pk_instr_sum *sum, const struct pk_addend *addend,
                                         const struct pk_row_placements *placements) {
    struct sum_addition addition = {sum, addend, placements};
    PK_TRY(pk_parallel_batches(addend->threads, placements->count, add_batch, &addition));
    pthread_mutex_lock(&sum->lock);
    struct pk_error *const error = add_all_but_records(&addition);
    pthread_mutex_unlock(&sum->lock);
    return error;
}

struct pk_error *pk_instr_sum_add(struct pk_instr_sum *sum, const struct pk_addend *addend) {
    PK_AUTO_FREE struct pk_row_placements placements = {0};
    PK_TRY(
        pk_sum_rows_place(&sum->rows, addend->profile, addend->path, addend->threads, &placements));
    return pk_instr_sum_add_placed(sum, addend, &placements);
}

void pk_instr_sum_deinit(struct pk_instr_sum *sum) {
    for (size_t i = 0; i < PK_SUM_STRIPES; i++)
        pk_value_table_deinit(&sum->stripes[i].values);
    pk_sum_rows_deinit(&sum->rows);
    pk_interner_deinit(&sum->other_names);
    pk_interner_deinit(&sum->vtable_names);
    pk_interner_deinit(&sum->build_ids);
}
