#include "instr/merge/finish.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "instr/formats/indexed/version.h"
#include "symbol/guid.h"

enum { MOST_WARNINGS = 100 };

#define ONE_BINARY_REMEDY "make sure that all profile data to be merged comes from the same binary"

/* Each is weighed against its own kind, as they have no common unit. */
enum measure { COUNTS, BITMAP_BITS, VALUE_COUNTS, MEASURES };

struct finisher {
    struct pk_instr_sum *sum;
    const struct pk_merge_job *job;
    struct pk_instr_profile *result; /* Has taken over the sum's counters, bitmaps and names. */
    uint32_t *rows;                  /* The sum's row for each record that the result was given. */
    bool *is_settled; /* By record: it has no sites, no namesake after it and nothing to warn of. */
    struct pk_map new_md5s;         /* Of renamed functions, by the old one. */
    uint32_t *new_sites;            /* By the sum's site. PK_NONE if its values are dropped. */
    PK_VECTOR(bool) is_summed_site; /* By the result's site. */
    bool has_folded;
    PK_VECTOR(struct pk_pair) scratch;
    size_t warnings;
    double left_out[MEASURES];
    bool *is_site_left_out; /* By the sum's site: for a conflict, and not by a filter. */
};

static void finisher_deinit(struct finisher *finisher) {
    free(finisher->rows);
    free(finisher->is_settled);
    pk_map_deinit(&finisher->new_md5s);
    free(finisher->new_sites);
    free(finisher->is_site_left_out);
    pk_vector_deinit(&finisher->is_summed_site);
    pk_vector_deinit(&finisher->scratch);
}

static struct pk_instr_record *record_at(const struct finisher *finisher, size_t number) {
    return &finisher->result->records.items[number];
}

static struct pk_row_note *note_at(const struct finisher *finisher, size_t number) {
    return &finisher->sum->rows.notes.items[finisher->rows[number]];
}

static void warn(struct finisher *finisher, struct pk_error *warning) {
    pk_warn(++finisher->warnings <= MOST_WARNINGS ? finisher->job->reporter : NULL, warning);
}

static const char *first_input(const struct finisher *finisher, uint32_t number) {
    return finisher->job->inputs[pk_origin_input(note_at(finisher, number)->origin)].path;
}

static void warn_of_mismatch(struct finisher *finisher, uint32_t kept, uint32_t other,
                             const char *what, const char *lost) {
    warn(finisher, pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(first_input(finisher, other)),
                                ONE_BINARY_REMEDY,
                                "%.*s: %s mismatch with %s, under the same hash; its %s left out",
                                PK_STR_ARG(record_at(finisher, other)->name), what,
                                first_input(finisher, kept), lost));
}

static uint64_t renamed(const struct finisher *finisher, uint64_t md5) {
    const uint64_t *const new_md5 = pk_map_find(&finisher->new_md5s, md5);
    return new_md5 ? *new_md5 : md5;
}

/* Value sites and traces follow their functions to the new names. */
static struct pk_error *rename_functions(struct finisher *finisher) {
    const struct pk_remap *const remap = finisher->job->remap;
    struct pk_instr_profile *const result = finisher->result;
    for (size_t i = 0; i < remap->new_names.count; i++)
        PK_TRY(pk_map_insert(&finisher->new_md5s, pk_name_md5(remap->old_names.strings.items[i]),
                             pk_name_md5(remap->new_names.items[i])));
    PK_TRY(pk_instr_copy_names(result, &result->other_names, remap->new_names.items,
                               remap->new_names.count));
    const struct pk_instr_profile *const summed = &finisher->sum->rows.profile;
    for (size_t row = 0; row < summed->records.count; row++) {
        struct pk_instr_record *const record = &summed->records.items[row];
        if (pk_map_find(&finisher->new_md5s, record->md5)) {
            PK_TRY(
                pk_arena_copy(&result->arena, pk_remap_name(remap, record->name), &record->name));
            record->md5 = pk_name_md5(record->name);
        }
    }
    for (size_t i = 0; i < result->traces.count; i++) {
        const struct pk_trace *const trace = &result->traces.items[i];
        for (size_t j = 0; j < trace->functions.count; j++)
            trace->functions.items[j] = renamed(finisher, trace->functions.items[j]);
    }
    return NULL;
}

static double total_of(const struct pk_instr_profile *profile, const struct pk_instr_record *record,
                       enum measure measure) {
    double total = 0;
    if (measure == COUNTS && !pk_instr_is_pseudo(profile, record))
        for (uint32_t i = 0; i < record->counter_count; i++)
            total += (double)pk_instr_counters(profile, record)[i];
    for (uint32_t i = 0; measure == BITMAP_BITS && i < record->bitmap_size; i++)
        total += __builtin_popcount(pk_instr_bitmap(profile, record).data[i]);
    return total;
}

/* Adds what it can of `other` to `kept`, an earlier record of the same name and hash. */
static void fold(struct finisher *finisher, uint32_t kept, uint32_t other) {
    struct pk_instr_profile *const result = finisher->result;
    const struct pk_instr_record *const to = record_at(finisher, kept);
    const struct pk_instr_record *const from = record_at(finisher, other);
    struct pk_row_note *const note = note_at(finisher, kept);
    uint64_t *const sums = result->counters.items + to->first_counter;
    const bool is_pseudo = pk_instr_is_pseudo(result, to);
    if (to->counter_count != from->counter_count || is_pseudo != pk_instr_is_pseudo(result, from)) {
        warn_of_mismatch(finisher, kept, other, "counter", "counts are");
        finisher->left_out[COUNTS] += total_of(result, from, COUNTS);
        return;
    }
    finisher->has_folded = note->is_sum = true;
    note->overflowed |= note_at(finisher, other)->overflowed;
    if (is_pseudo)
        sums[0] = pk_max(sums[0], pk_instr_counters(result, from)[0]);
    else
        note->overflowed |=
            pk_add_counters(sums, pk_instr_counters(result, from), to->counter_count, 1);

    if (to->bitmap_size != from->bitmap_size) {
        warn_of_mismatch(finisher, kept, other, "bitmap size", "bitmap is");
        finisher->left_out[BITMAP_BITS] += total_of(result, from, BITMAP_BITS);
    }
    for (uint32_t i = 0; to->bitmap_size == from->bitmap_size && i < to->bitmap_size; i++)
        result->bitmaps.items[to->first_bitmap_byte + i] |=
            result->bitmaps.items[from->first_bitmap_byte + i];

    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const size_t size = to->site_counts[kind] * sizeof *finisher->new_sites;
        const uint32_t first_site = from->first_site + pk_instr_sites_before(from, kind);
        if (to->site_counts[kind] != from->site_counts[kind]) {
            warn_of_mismatch(finisher, kept, other, "value site count", "values of that kind are");
            memset(finisher->is_site_left_out + first_site, true, from->site_counts[kind]);
        } else {
            memcpy(finisher->new_sites + first_site,
                   finisher->new_sites + to->first_site + pk_instr_sites_before(to, kind), size);
        }
    }
}

static struct pk_error *sort_namesakes(struct finisher *finisher, uint32_t *numbers, size_t count,
                                       bool by_hash) {
    if (count < 2)
        return NULL;
    finisher->scratch.count = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t key =
            by_hash ? record_at(finisher, numbers[i])->hash : note_at(finisher, numbers[i])->origin;
        PK_TRY(pk_vector_push(&finisher->scratch, (struct pk_pair){key, numbers[i]}));
    }
    PK_TRY(pk_sort_pairs(finisher->scratch.items, count));
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)finisher->scratch.items[i].value;
    return NULL;
}

/* Among records of one name and hash, one that never ran must not push out one that did. */
static void put_winner_first(const struct finisher *finisher, uint32_t *numbers, size_t count) {
    for (size_t i = 0; count > 1 && i < count; i++) {
        const uint32_t winner = numbers[i];
        if (pk_instr_has_run(finisher->result, record_at(finisher, winner))) {
            memmove(numbers + 1, numbers, i * sizeof *numbers);
            numbers[0] = winner;
            return;
        }
    }
}

/* Makes one record of `count` with the same name and hash, and gives it its sites in the result. */
static struct pk_error *settle(struct finisher *finisher, const uint32_t *numbers, size_t count) {
    struct pk_instr_record *const record = record_at(finisher, numbers[0]);
    const uint32_t first_site = (uint32_t)finisher->is_summed_site.count;
    const uint32_t site_count = pk_instr_sites_before(record, PK_VALUE_KINDS);
    for (uint32_t site = 0; site < site_count; site++)
        finisher->new_sites[record->first_site + site] = first_site + site;
    for (size_t i = 1; i < count; i++)
        fold(finisher, numbers[0], numbers[i]);
    record->first_site = first_site;

    const struct pk_row_note note = *note_at(finisher, numbers[0]);
    for (uint32_t site = 0; site < site_count; site++)
        PK_TRY(pk_vector_push(&finisher->is_summed_site, note.is_sum));
    /* Chromium's scripts look for the first two words, and others for those of the remedy. */
    if (note.overflowed)
        warn(finisher,
             pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "smaller weights avoid counter overflow",
                          "Counter overflow in %.*s: its counts stop at %" PRIu64,
                          PK_STR_ARG(record->name), PK_LARGEST_COUNT));
    return NULL;
}

/* Leaves one record for each hash, from `first` on, and sets `*count` to their number. */
static struct pk_error *settle_namesakes(struct finisher *finisher, uint32_t first, size_t *count) {
    if (*count == 1)
        return settle(finisher, &first, 1);
    PK_AUTO_FREE uint32_t *numbers = NULL;
    PK_TRY(pk_allocate(&numbers, *count));
    for (uint32_t i = 0; i < *count; i++)
        numbers[i] = first + i;
    PK_TRY(sort_namesakes(finisher, numbers, *count, false));
    PK_TRY(sort_namesakes(finisher, numbers, *count, true));
    size_t kept_count = 0;
    for (size_t start = 0, end = 0; start < *count; start = end) {
        const uint64_t hash = record_at(finisher, numbers[start])->hash;
        while (end < *count && record_at(finisher, numbers[end])->hash == hash)
            end++;
        put_winner_first(finisher, numbers + start, end - start);
        PK_TRY(settle(finisher, numbers + start, end - start));
        numbers[kept_count++] = numbers[start];
    }
    PK_TRY(sort_namesakes(finisher, numbers, kept_count, false));
    PK_AUTO_FREE struct pk_instr_record *kept = NULL;
    PK_TRY(pk_allocate(&kept, kept_count));
    for (size_t i = 0; i < kept_count; i++)
        kept[i] = *record_at(finisher, numbers[i]);
    memcpy(record_at(finisher, first), kept, kept_count * sizeof *kept);
    *count = kept_count;
    return NULL;
}

static struct pk_error *settle_conflicts(struct finisher *finisher) {
    const size_t total = finisher->result->records.count;
    size_t kept = 0;
    for (uint32_t first = 0, end = 0; first < total; first = end) {
        const bool is_settled = finisher->is_settled[end++];
        while (!is_settled && end < total &&
               pk_instr_same_name(record_at(finisher, first), record_at(finisher, end)))
            end++;
        size_t count = end - first;
        if (!is_settled)
            PK_TRY(settle_namesakes(finisher, first, &count));
        if (kept != first)
            memmove(record_at(finisher, kept), record_at(finisher, first),
                    count * sizeof(struct pk_instr_record));
        kept += count;
    }
    finisher->result->records.count = kept;
    return NULL;
}

/* Chooses the rows to keep. Those left out may still be named by a value site or a trace. */
static struct pk_error *choose_rows(struct finisher *finisher, bool sparse, struct pk_str *names,
                                    size_t *count) {
    struct pk_instr_profile *const result = finisher->result;
    const struct pk_instr_record *const records = finisher->sum->rows.profile.records.items;
    const size_t total = finisher->sum->rows.profile.records.count;
    PK_CLEANUP(pk_map_deinit) struct pk_map names_that_ran = {0};
    for (size_t row = 0; sparse && row < total; row++)
        if (pk_instr_has_run(result, &records[row]))
            PK_TRY(pk_map_add(&names_that_ran, records[row].md5, 1));
    /* A function that was entered and never returned may be in a trace, and have no counts. */
    for (size_t i = 0; sparse && i < result->traces.count; i++)
        for (size_t j = 0; j < result->traces.items[i].functions.count; j++)
            PK_TRY(pk_map_add(&names_that_ran, result->traces.items[i].functions.items[j], 1));
    for (uint32_t row = 0; row < total; row++) {
        names[row] = records[row].name;
        if ((!sparse || pk_map_find(&names_that_ran, records[row].md5)) &&
            pk_filter_keeps(finisher->job->filter, names[row]))
            finisher->rows[(*count)++] = row;
        else
            PK_TRY(pk_vector_push(&result->other_names, names[row]));
    }
    return NULL;
}

static struct pk_error *copy_records(void *context, struct pk_batch batch) {
    const struct finisher *const finisher = context;
    const struct pk_instr_record *const records = finisher->sum->rows.profile.records.items;
    for (size_t i = batch.first; i < batch.end; i++) {
        const struct pk_instr_record *const record = &records[finisher->rows[i]];
        const bool has_namesake = i + 1 < finisher->result->records.count &&
                                  records[finisher->rows[i + 1]].md5 == record->md5;
        *record_at(finisher, i) = *record;
        finisher->is_settled[i] =
            !has_namesake && !pk_instr_has_sites(record) && !note_at(finisher, i)->overflowed;
    }
    return NULL;
}

/* Gives the result the chosen rows, by name. */
static struct pk_error *take_records(struct finisher *finisher, bool sparse) {
    struct pk_instr_profile *const summed = &finisher->sum->rows.profile;
    PK_AUTO_FREE struct pk_str *names = NULL;
    PK_TRY(pk_allocate(&names, summed->records.count));
    PK_TRY(pk_allocate(&finisher->rows, summed->records.count));
    size_t count = 0;
    PK_TRY(choose_rows(finisher, sparse, names, &count));
    PK_TRY(pk_sort_by_string_on(finisher->job->threads, finisher->rows, count, names));
    pk_free_pointer((void *)&names);

    PK_TRY(pk_vector_reserve(&finisher->result->records, count));
    PK_TRY(pk_allocate(&finisher->is_settled, count));
    finisher->result->records.count = count;
    PK_TRY(pk_parallel_batches(finisher->job->threads, count, copy_records, finisher));
    pk_vector_deinit(&summed->records);
    return NULL;
}

/* By falling count. Ties keep their one input's order, or if there were several go by value. */
static struct pk_error *sort_site(struct pk_value *values, struct pk_pair *pairs, size_t count,
                                  bool is_sum) {
    for (size_t i = 0; i < count; i++)
        pairs[i] = (struct pk_pair){values[i].value, values[i].count};
    if (is_sum)
        PK_TRY(pk_sort_pairs(pairs, count));
    for (size_t i = 0; i < count; i++)
        pairs[i] = (struct pk_pair){~pairs[i].value, pairs[i].key};
    PK_TRY(pk_sort_pairs(pairs, count));
    for (size_t i = 0; i < count; i++)
        values[i] = (struct pk_value){pairs[i].value, ~pairs[i].key};
    return NULL;
}

static struct pk_error *sort_sites(void *context, struct pk_batch batch) {
    const struct finisher *const finisher = context;
    const struct pk_instr_profile *const result = finisher->result;
    PK_AUTO_VECTOR(struct pk_pair) scratch = {0};
    for (size_t site = batch.first; site < batch.end; site++) {
        const uint32_t count = pk_instr_site_at(result, (uint32_t)site).count;
        if (count < 2)
            continue;
        PK_TRY(pk_vector_reserve(&scratch, count));
        PK_TRY(sort_site(result->values.items + result->site_ends.items[site] - count,
                         scratch.items, count, finisher->is_summed_site.items[site]));
    }
    return NULL;
}

/* Moves the values of the sum's sites to the result's, and call targets to their new names. */
static struct pk_error *gather_values(struct finisher *finisher, struct pk_value_table *table) {
    const struct pk_instr_profile *const result = finisher->result;
    PK_AUTO_FREE bool *is_call_site = NULL;
    PK_TRY(pk_allocate(&is_call_site, finisher->is_summed_site.count));
    for (size_t i = 0; finisher->new_md5s.pairs.count && i < result->records.count; i++)
        memset(is_call_site + result->records.items[i].first_site, true,
               result->records.items[i].site_counts[PK_VALUE_CALL_TARGET]);

    /* Otherwise no two values can meet, and the table needs no index. */
    const bool may_meet = finisher->has_folded || finisher->new_md5s.pairs.count;
    for (size_t stripe = 0; stripe < PK_SUM_STRIPES; stripe++) {
        struct pk_value_table *const summed = &finisher->sum->stripes[stripe].values;
        for (size_t i = 0; i < summed->rows.count; i++) {
            struct pk_value_row row = summed->rows.items[i];
            if (finisher->is_site_left_out[row.site])
                finisher->left_out[VALUE_COUNTS] += (double)row.count;
            row.site = finisher->new_sites[row.site];
            if (row.site == PK_NONE)
                continue;
            if (is_call_site[row.site])
                row.value = renamed(finisher, row.value);
            PK_TRY(may_meet ? pk_value_table_add(table, row) : pk_vector_push(&table->rows, row));
        }
        pk_value_table_deinit(summed);
    }
    return NULL;
}

static struct pk_error *take_values(struct finisher *finisher) {
    struct pk_instr_profile *const result = finisher->result;
    const size_t site_count = finisher->is_summed_site.count;
    PK_CLEANUP(pk_value_table_deinit) struct pk_value_table table = {0};
    PK_TRY(gather_values(finisher, &table));
    PK_TRY(pk_value_table_export(&table, site_count, result));
    PK_TRY(pk_parallel_batches(finisher->job->threads, site_count, sort_sites, finisher));
    bool overflowed = false;
    for (size_t i = 0; i < result->values.count; i++)
        overflowed |= result->values.items[i].count == UINT64_MAX;
    if (overflowed)
        warn(finisher,
             pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "smaller weights avoid counter overflow",
                          "Counter overflow in the value profiles"));
    return NULL;
}

static struct pk_error *take_sorted(struct pk_instr_profile *result, struct pk_name_list *to,
                                    const struct pk_interner *names) {
    const size_t count = names->strings.count;
    PK_AUTO_FREE uint32_t *order = NULL;
    PK_TRY(pk_allocate(&order, count));
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    PK_TRY(pk_sort_by_string(order, count, names->strings.items));
    for (size_t i = 0; i < count; i++)
        PK_TRY(pk_instr_copy_names(result, to, &names->strings.items[order[i]], 1));
    return NULL;
}

static void add_losses(const struct finisher *finisher, struct pk_losses *losses) {
    static const char *const causes[MEASURES] = {
        "belong to functions that have other counters in another input",
        "of MC/DC belong to functions that have another bitmap in another input",
        "of values belong to functions that have other value sites in another input"};
    const struct pk_instr_profile *const result = finisher->result;
    struct pk_partial_loss worst = {.remedy = ONE_BINARY_REMEDY};
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        const double left_out = finisher->left_out[measure];
        if (left_out <= 0)
            continue;
        double total = left_out;
        for (size_t i = 0; i < result->records.count; i++)
            total += total_of(result, &result->records.items[i], measure);
        for (size_t i = 0; measure == VALUE_COUNTS && i < result->values.count; i++)
            total += (double)result->values.items[i].count;
        if (left_out / total > worst.share) {
            worst.share = left_out / total;
            worst.cause = causes[measure];
        }
    }
    pk_losses_add_part(losses, worst);
}

#define MOVE(to, from)                                                                             \
    do {                                                                                           \
        (to) = (from);                                                                             \
        memset(&(from), 0, sizeof(from));                                                          \
    } while (0)

struct pk_error *pk_instr_sum_finish(struct pk_instr_sum *sum, const struct pk_merge_job *job,
                                     bool sparse, struct pk_losses *losses,
                                     struct pk_instr_profile *profile) {
    pk_sum_rows_close(&sum->rows);
    struct pk_instr_profile *const summed = &sum->rows.profile;
    const struct pk_sum_traits traits = summed->records.count ? sum->traits : sum->bare_traits;
    profile->variant = traits.variant | (sum->bare_traits.variant & PK_VARIANT_TEMPORAL);
    profile->sources = traits.sources;
    /* Before any is filtered out, as each is evidence. */
    summed->variant = traits.variant;
    profile->sources.hashes = pk_study_front_end_hashes(summed);
    MOVE(profile->counters, summed->counters);
    MOVE(profile->bitmaps, summed->bitmaps);
    MOVE(profile->arena, summed->arena);
    PK_TRY(take_sorted(profile, &profile->other_names, &sum->other_names));
    PK_TRY(take_sorted(profile, &profile->vtable_names, &sum->vtable_names));
    PK_TRY(take_sorted(profile, &profile->build_ids, &sum->build_ids));

    PK_CLEANUP(finisher_deinit)
    struct finisher finisher = {.sum = sum, .job = job, .result = profile};
    PK_TRY(pk_allocate(&finisher.new_sites, sum->rows.site_count));
    PK_TRY(pk_allocate(&finisher.is_site_left_out, sum->rows.site_count));
    memset(finisher.new_sites, 0xff, sum->rows.site_count * sizeof *finisher.new_sites);
    if (pk_remap_is_set(job->remap))
        PK_TRY(rename_functions(&finisher));
    PK_TRY(take_records(&finisher, sparse));
    PK_TRY(settle_conflicts(&finisher));
    PK_TRY(take_values(&finisher));
    if (finisher.warnings > MOST_WARNINGS)
        pk_warn(job->reporter, pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE, NULL,
                                            "%zu more mismatches and overflows are not listed",
                                            finisher.warnings - MOST_WARNINGS));
    if (losses)
        add_losses(&finisher, losses);
    return NULL;
}
