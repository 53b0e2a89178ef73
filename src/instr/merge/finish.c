#include "instr/merge/finish.h"

#include <inttypes.h>

#include "instr/formats/indexed/version.h"
#include "symbol/guid.h"

enum { MOST_WARNINGS = 100, LOOKAHEAD = 8 };

#define ONE_BINARY_REMEDY "make sure that all profile data to be merged comes from the same binary"

/* Each is weighed against its own kind, as they have no common unit. */
enum measure { COUNTS, BITMAP_BITS, VALUE_COUNTS, MEASURES };

struct finisher {
    struct pk_instr_sum *sum;
    const struct pk_merge_job *job;
    struct pk_instr_profile *result; /* Has taken over the sum's counters, bitmaps and names. */
    struct pk_map new_md5s;          /* Of renamed functions, by the old one. */
    uint32_t *new_sites;             /* By the sum's site. PK_NONE if its values are dropped. */
    PK_VECTOR(bool) is_summed_site;  /* By the result's site. */
    PK_VECTOR(struct pk_pair) scratch;
    size_t warnings;
    double left_out[MEASURES];
    bool *is_site_left_out; /* By the sum's site: for a conflict, and not by a filter. */
};

static void finisher_deinit(struct finisher *finisher) {
    pk_map_deinit(&finisher->new_md5s);
    free(finisher->new_sites);
    free(finisher->is_site_left_out);
    pk_vector_deinit(&finisher->is_summed_site);
    pk_vector_deinit(&finisher->scratch);
}

static struct pk_instr_record *record_at(const struct finisher *finisher, uint64_t row) {
    return &finisher->sum->profile.records.items[row];
}

static void warn(struct finisher *finisher, struct pk_error *warning) {
    pk_warn(++finisher->warnings <= MOST_WARNINGS ? finisher->job->reporter : NULL, warning);
}

static const char *first_input(const struct finisher *finisher, uint32_t row) {
    return finisher->job->inputs[pk_origin_input(finisher->sum->notes.items[row].origin)].path;
}

static void warn_of_mismatch(struct finisher *finisher, uint32_t kept, uint32_t row,
                             const char *what, const char *lost) {
    warn(finisher, pk_error_new(PK_ERROR_INCOMPATIBLE, pk_in_file(first_input(finisher, row)),
                                ONE_BINARY_REMEDY,
                                "%.*s: %s mismatch with %s, under the same hash; its %s left out",
                                PK_STR_ARG(record_at(finisher, row)->name), what,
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
    for (size_t row = 0; row < finisher->sum->profile.records.count; row++) {
        struct pk_instr_record *const record = record_at(finisher, row);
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

/* Adds what it can of `row` to `kept`, an earlier record of the same name and hash. */
static void fold(struct finisher *finisher, uint32_t kept, uint32_t row) {
    struct pk_instr_profile *const result = finisher->result;
    const struct pk_instr_record *const to = record_at(finisher, kept);
    const struct pk_instr_record *const from = record_at(finisher, row);
    struct pk_sum_note *const notes = finisher->sum->notes.items;
    uint64_t *const sums = result->counters.items + to->first_counter;
    const bool is_pseudo = pk_instr_is_pseudo(result, to);
    if (to->counter_count != from->counter_count || is_pseudo != pk_instr_is_pseudo(result, from)) {
        warn_of_mismatch(finisher, kept, row, "counter", "counts are");
        finisher->left_out[COUNTS] += total_of(result, from, COUNTS);
        return;
    }
    notes[kept].is_sum = true;
    notes[kept].overflowed |= notes[row].overflowed;
    if (is_pseudo)
        sums[0] = pk_max(sums[0], pk_instr_counters(result, from)[0]);
    else
        notes[kept].overflowed |=
            pk_add_counters(sums, pk_instr_counters(result, from), to->counter_count, 1);

    if (to->bitmap_size != from->bitmap_size) {
        warn_of_mismatch(finisher, kept, row, "bitmap size", "bitmap is");
        finisher->left_out[BITMAP_BITS] += total_of(result, from, BITMAP_BITS);
    }
    for (uint32_t i = 0; to->bitmap_size == from->bitmap_size && i < to->bitmap_size; i++)
        result->bitmaps.items[to->first_bitmap_byte + i] |=
            result->bitmaps.items[from->first_bitmap_byte + i];

    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const size_t size = to->site_counts[kind] * sizeof *finisher->new_sites;
        const uint32_t first_site = from->first_site + pk_instr_sites_before(from, kind);
        if (to->site_counts[kind] != from->site_counts[kind]) {
            warn_of_mismatch(finisher, kept, row, "value site count", "values of that kind are");
            memset(finisher->is_site_left_out + first_site, true, from->site_counts[kind]);
        } else {
            memcpy(finisher->new_sites + first_site,
                   finisher->new_sites + to->first_site + pk_instr_sites_before(to, kind), size);
        }
    }
}

static struct pk_error *sort_rows(struct finisher *finisher, uint32_t *rows, size_t count,
                                  bool by_hash) {
    if (count < 2)
        return NULL;
    finisher->scratch.count = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = by_hash ? record_at(finisher, rows[i])->hash
                                     : finisher->sum->notes.items[rows[i]].origin;
        PK_TRY(pk_vector_push(&finisher->scratch, (struct pk_pair){key, rows[i]}));
    }
    PK_TRY(pk_sort_pairs(finisher->scratch.items, count));
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)finisher->scratch.items[i].value;
    return NULL;
}

/* Of the rows that share the first one's hash, one that never ran must not push out one that did.
 */
static void put_winner_first(const struct finisher *finisher, uint32_t *rows, size_t count) {
    const struct pk_instr_record *const first = record_at(finisher, rows[0]);
    for (size_t i = 1; i < count && record_at(finisher, rows[i])->hash == first->hash; i++) {
        if (pk_instr_has_run(finisher->result, record_at(finisher, rows[i]))) {
            if (!pk_instr_has_run(finisher->result, first)) {
                const uint32_t winner = rows[i];
                memmove(rows + 1, rows, i * sizeof *rows);
                rows[0] = winner;
            }
            return;
        }
    }
}

/* Moves the rows of one name into the result, one record for each hash. */
static struct pk_error *take_name(struct finisher *finisher, uint32_t *rows, size_t count) {
    PK_TRY(sort_rows(finisher, rows, count, false));
    PK_TRY(sort_rows(finisher, rows, count, true));
    size_t kept_count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        put_winner_first(finisher, rows + first, count - first);
        const uint32_t kept = rows[first];
        struct pk_instr_record *const record = record_at(finisher, kept);
        const uint32_t first_site = (uint32_t)finisher->is_summed_site.count;
        const uint32_t site_count = pk_instr_sites_before(record, PK_VALUE_KINDS);
        for (uint32_t site = 0; site < site_count; site++)
            finisher->new_sites[record->first_site + site] = first_site + site;
        for (end++; end < count && record_at(finisher, rows[end])->hash == record->hash; end++)
            fold(finisher, kept, rows[end]);

        const struct pk_sum_note note = finisher->sum->notes.items[kept];
        for (uint32_t site = 0; site < site_count; site++)
            PK_TRY(pk_vector_push(&finisher->is_summed_site, note.is_sum));
        /* Chromium's scripts look for the first two words, and others for those of the remedy. */
        if (note.overflowed)
            warn(finisher,
                 pk_error_new(PK_ERROR_LIMIT, PK_NOWHERE, "smaller weights avoid counter overflow",
                              "Counter overflow in %.*s: its counts stop at %" PRIu64,
                              PK_STR_ARG(record->name), PK_LARGEST_COUNT));
        record->first_site = first_site;
        rows[kept_count++] = kept;
    }
    PK_TRY(sort_rows(finisher, rows, kept_count, false));
    for (size_t i = 0; i < kept_count; i++)
        PK_TRY(pk_vector_push(&finisher->result->records, *record_at(finisher, rows[i])));
    return NULL;
}

/* Chooses the rows to keep. Those left out may still be named by a value site or a trace. */
static struct pk_error *choose_rows(struct finisher *finisher, bool sparse, uint32_t *rows,
                                    size_t *count) {
    struct pk_instr_profile *const result = finisher->result;
    const size_t total = finisher->sum->profile.records.count;
    PK_CLEANUP(pk_map_deinit) struct pk_map names_that_ran = {0};
    for (size_t row = 0; sparse && row < total; row++)
        if (pk_instr_has_run(result, record_at(finisher, row)))
            PK_TRY(pk_map_add(&names_that_ran, record_at(finisher, row)->md5, 1));
    /* A function that was entered and never returned may be in a trace, and have no counts. */
    for (size_t i = 0; sparse && i < result->traces.count; i++)
        for (size_t j = 0; j < result->traces.items[i].functions.count; j++)
            PK_TRY(pk_map_add(&names_that_ran, result->traces.items[i].functions.items[j], 1));
    for (uint32_t row = 0; row < total; row++) {
        const struct pk_instr_record *const record = record_at(finisher, row);
        if ((!sparse || pk_map_find(&names_that_ran, record->md5)) &&
            pk_filter_keeps(finisher->job->filter, record->name))
            rows[(*count)++] = row;
        else
            PK_TRY(pk_vector_push(&result->other_names, record->name));
    }
    return NULL;
}

static struct pk_error *take_records(struct finisher *finisher, bool sparse) {
    const size_t total = finisher->sum->profile.records.count;
    PK_AUTO_FREE uint32_t *rows = NULL;
    PK_AUTO_FREE struct pk_str *names = NULL;
    PK_TRY(pk_allocate(&rows, total));
    PK_TRY(pk_allocate(&names, total));
    size_t count = 0;
    PK_TRY(choose_rows(finisher, sparse, rows, &count));
    for (size_t row = 0; row < total; row++)
        names[row] = record_at(finisher, row)->name;
    PK_TRY(pk_sort_by_string_on(finisher->job->threads, rows, count, names));

    pk_free_pointer((void *)&names);
    PK_TRY(pk_vector_reserve(&finisher->result->records, count));
    for (size_t first = 0, end = 0; first < count; first = end) {
        if (first + LOOKAHEAD < count) {
            __builtin_prefetch(&record_at(finisher, rows[first + LOOKAHEAD])->name);
            __builtin_prefetch(record_at(finisher, rows[first + LOOKAHEAD])->site_counts);
            __builtin_prefetch(&finisher->sum->notes.items[rows[first + LOOKAHEAD]]);
        }
        do
            end++;
        while (end < count && pk_instr_same_name(record_at(finisher, rows[first]),
                                                 record_at(finisher, rows[end])));
        PK_TRY(take_name(finisher, rows + first, end - first));
    }
    return NULL;
}

/* By falling count. Ties keep their one input's order, or if there were several go by value. */
static struct pk_error *sort_site(struct finisher *finisher, struct pk_value *values, size_t count,
                                  bool is_sum) {
    finisher->scratch.count = 0;
    PK_TRY(pk_vector_reserve(&finisher->scratch, count));
    struct pk_pair *const pairs = finisher->scratch.items;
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

static struct pk_error *take_values(struct finisher *finisher) {
    struct pk_instr_profile *const result = finisher->result;
    const size_t site_count = finisher->is_summed_site.count;
    PK_AUTO_FREE bool *is_call_site = NULL;
    PK_TRY(pk_allocate(&is_call_site, site_count));
    for (size_t i = 0; i < result->records.count; i++)
        memset(is_call_site + result->records.items[i].first_site, true,
               result->records.items[i].site_counts[PK_VALUE_CALL_TARGET]);

    const struct pk_value_table *const summed = &finisher->sum->values;
    PK_CLEANUP(pk_value_table_deinit) struct pk_value_table table = {0};
    PK_TRY(pk_index_reserve(&table.index, summed->rows.count));
    for (size_t i = 0; i < summed->rows.count; i++) {
        struct pk_value_row row = summed->rows.items[i];
        if (finisher->is_site_left_out[row.site])
            finisher->left_out[VALUE_COUNTS] += (double)row.count;
        row.site = finisher->new_sites[row.site];
        if (row.site == PK_NONE)
            continue;
        if (is_call_site[row.site])
            row.value = renamed(finisher, row.value);
        PK_TRY(pk_value_table_add(&table, row));
    }
    PK_TRY(pk_value_table_export(&table, site_count, result));

    bool overflowed = false;
    for (uint32_t site = 0, start = 0; site < site_count; start = result->site_ends.items[site++]) {
        const uint32_t count = result->site_ends.items[site] - start;
        PK_TRY(sort_site(finisher, result->values.items + start, count,
                         finisher->is_summed_site.items[site]));
        overflowed |= count && result->values.items[start].count == UINT64_MAX;
    }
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
    const bool is_bare = !sum->profile.records.count;
    profile->variant = is_bare ? sum->bare_variant
                               : sum->profile.variant | (sum->bare_variant & PK_VARIANT_TEMPORAL);
    profile->sources = is_bare ? sum->bare_sources : sum->profile.sources;
    /* Before any is filtered out, as each is evidence. */
    profile->sources.hashes = pk_study_front_end_hashes(&sum->profile);
    MOVE(profile->counters, sum->profile.counters);
    MOVE(profile->bitmaps, sum->profile.bitmaps);
    MOVE(profile->arena, sum->profile.arena);
    PK_TRY(take_sorted(profile, &profile->other_names, &sum->other_names));
    PK_TRY(take_sorted(profile, &profile->vtable_names, &sum->vtable_names));
    PK_TRY(take_sorted(profile, &profile->build_ids, &sum->build_ids));

    PK_CLEANUP(finisher_deinit)
    struct finisher finisher = {.sum = sum, .job = job, .result = profile};
    PK_TRY(pk_allocate(&finisher.new_sites, sum->site_count));
    PK_TRY(pk_allocate(&finisher.is_site_left_out, sum->site_count));
    memset(finisher.new_sites, 0xff, sum->site_count * sizeof *finisher.new_sites);
    if (pk_remap_is_set(job->remap))
        PK_TRY(rename_functions(&finisher));
    PK_TRY(take_records(&finisher, sparse));
    PK_TRY(take_values(&finisher));
    if (finisher.warnings > MOST_WARNINGS)
        pk_warn(job->reporter, pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE, NULL,
                                            "%zu more mismatches and overflows are not listed",
                                            finisher.warnings - MOST_WARNINGS));
    if (losses)
        add_losses(&finisher, losses);
    return NULL;
}
