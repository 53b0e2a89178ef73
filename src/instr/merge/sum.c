#include "instr/merge/sum.h"

#include "base/cursor.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "instr/formats/indexed/format.h"
#include "symbol/many_guids.h"

enum { LOOKAHEAD = 8, NEARBY_ROWS = 4, NAMES_PER_TASK = 2048, FIRST_RAW_WITH_BITMAPS = 9 };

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

static uint64_t hash_of(const struct pk_instr_record *record) {
    const uint64_t shape = record->counter_count + ((uint64_t)record->bitmap_size << 16) +
                           ((uint64_t)pk_instr_sites_before(record, PK_VALUE_KINDS) << 32);
    return record->md5 ^ pk_hash_pair(shape, record->hash);
}

/* Whether `record` of `profile` can simply be added to the sum's `row`. */
static bool is_like(const struct pk_instr_sum *sum, size_t row,
                    const struct pk_instr_profile *profile, const struct pk_instr_record *record) {
    const struct pk_instr_record *const known = &sum->profile.records.items[row];
    return known->hash == record->hash && pk_instr_same_name(known, record) &&
           known->counter_count == record->counter_count &&
           known->bitmap_size == record->bitmap_size &&
           memcmp(known->site_counts, record->site_counts, sizeof known->site_counts) == 0 &&
           sum->is_pseudo.items[row] == pk_instr_is_pseudo(profile, record);
}

static uint32_t find(const struct pk_instr_sum *sum, const struct pk_instr_profile *profile,
                     const struct pk_instr_record *record) {
    for (struct pk_lookup at = pk_index_lookup(&sum->index, hash_of(record)); pk_lookup_next(&at);)
        if (is_like(sum, at.row, profile, record))
            return at.row;
    return PK_NONE;
}

static uint32_t find_near(const struct pk_instr_sum *sum, size_t first,
                          const struct pk_instr_profile *profile,
                          const struct pk_instr_record *record) {
    for (size_t row = first; row < pk_min(first + NEARBY_ROWS, sum->profile.records.count); row++)
        if (sum->profile.records.items[row].md5 == record->md5 &&
            is_like(sum, row, profile, record))
            return (uint32_t)row;
    return PK_NONE;
}

/* An addend, and the sum's row for each of its records. */
struct sum_addition {
    const struct pk_addend *addend;
    uint32_t *rows;
    size_t missing, missing_counters;
};

static void prefetch_name(const struct pk_instr_profile *profile, size_t number) {
    enum { CACHE_LINE = 64, LINES = 3 };
    if (number >= profile->records.count)
        return;
    const uintptr_t name = (uintptr_t)profile->records.items[number].name.data;
    for (size_t line = 0; line < LINES; line++)
        __builtin_prefetch((const void *)(name + line * CACHE_LINE));
}

/* Profiles of one program list its functions in much the same order, so this walks the sum too. */
static void look_up(const struct pk_instr_sum *sum, struct sum_addition *addition) {
    const struct pk_instr_profile *const profile = addition->addend->profile;
    size_t likely = 0, earlier_likely = 0, misses_in_a_row = 0;
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct pk_instr_record *const record = &profile->records.items[i];
        prefetch_name(profile, i + LOOKAHEAD);
        if (misses_in_a_row > 1 && i + LOOKAHEAD < profile->records.count)
            pk_index_prefetch(&sum->index, hash_of(record + LOOKAHEAD));
        prefetch_name(&sum->profile, likely + LOOKAHEAD);
        uint32_t row = find_near(sum, likely, profile, record);
        misses_in_a_row = row == PK_NONE ? misses_in_a_row + 1 : 0;
        if (row == PK_NONE) {
            /* Records that came with a later input lie further on, again in that order. */
            row = find_near(sum, earlier_likely, profile, record);
            if (row == PK_NONE)
                row = find(sum, profile, record);
            if (row != PK_NONE)
                earlier_likely = likely;
        }
        addition->rows[i] = row;
        if (row == PK_NONE) {
            addition->missing++;
            addition->missing_counters += record->counter_count;
        } else {
            likely = (size_t)row + 1;
        }
    }
}

/* An indexed file's stored MD5s are checked only when they are new to the sum. */
static struct pk_error *check_new_names(void *context, size_t task, unsigned worker) {
    (void)worker;
    const struct sum_addition *const addition = context;
    const struct pk_instr_profile *const profile = addition->addend->profile;
    const size_t end = pk_min((task + 1) * NAMES_PER_TASK, profile->records.count);
    struct pk_str names[NAMES_PER_TASK];
    uint64_t md5s[NAMES_PER_TASK];
    size_t count = 0;
    for (size_t i = task * NAMES_PER_TASK; i < end; i++)
        if (addition->rows[i] == PK_NONE)
            names[count++] = profile->records.items[i].name;
    if (count)
        pk_names_md5(names, count, md5s);
    for (size_t i = task * NAMES_PER_TASK, next = 0; next < count; i++) {
        const struct pk_str name = profile->records.items[i].name;
        if (addition->rows[i] == PK_NONE && md5s[next++] != profile->records.items[i].md5) {
            const size_t offset = (size_t)((const uint8_t *)name.data - profile->file.bytes.data);
            return pk_error_damaged(pk_at_byte(addition->addend->path, offset),
                                    "the name '%.*s' does not match its stored MD5",
                                    PK_STR_ARG(name));
        }
    }
    return NULL;
}

static struct pk_error *add_empty_record(struct pk_instr_sum *sum,
                                         const struct pk_instr_record *like, bool is_pseudo,
                                         struct pk_sum_note note) {
    struct pk_instr_profile *const total = &sum->profile;
    struct pk_str name;
    PK_TRY(pk_arena_copy(&total->arena, like->name, &name));
    PK_TRY(pk_index_insert(&sum->index, hash_of(like), total->records.count));
    struct pk_instr_record *record;
    PK_TRY(pk_instr_begin_record(total, name, like->md5, like->hash, &record));
    record->counter_count = like->counter_count;
    record->bitmap_size = like->bitmap_size;
    record->first_site = sum->site_count;
    memcpy(record->site_counts, like->site_counts, sizeof record->site_counts);
    sum->site_count += pk_instr_sites_before(like, PK_VALUE_KINDS);
    if (sum->site_count > INT32_MAX)
        return pk_error_no_memory();
    PK_TRY(pk_vector_extend(&total->counters, like->counter_count));
    PK_TRY(pk_vector_extend(&total->bitmaps, like->bitmap_size));
    PK_TRY(pk_vector_push(&sum->is_pseudo, is_pseudo));
    return pk_vector_push(&sum->notes, note);
}

static struct pk_error *add_sites(struct pk_instr_sum *sum, const struct pk_instr_record *to,
                                  const struct pk_addend *addend,
                                  const struct pk_instr_record *from) {
    uint32_t site = 0;
    for (enum pk_value_kind kind = 0; kind < PK_VALUE_KINDS; kind++)
        for (const uint32_t end = site + from->site_counts[kind]; site < end; site++)
            PK_TRY(pk_value_table_add_site(
                &sum->values, to->first_site + site, kind,
                pk_instr_site_at(addend->profile, from->first_site + site), addend->weight));
    return NULL;
}

static struct pk_error *add_record(struct pk_instr_sum *sum, const struct pk_addend *addend,
                                   size_t number, uint32_t row) {
    const struct pk_instr_profile *const profile = addend->profile;
    const struct pk_instr_record *const from = &profile->records.items[number];
    const uint64_t origin = addend->note.origin + number;
    /* One that was missing may be there by now: from another thread, or as a repeat. */
    if (row == PK_NONE)
        row = find(sum, profile, from);
    const bool is_new = row == PK_NONE;
    if (is_new) {
        row = (uint32_t)sum->profile.records.count;
        PK_TRY(add_empty_record(sum, from, pk_instr_is_pseudo(profile, from),
                                (struct pk_sum_note){origin, addend->note.is_sum, false}));
    }

    const struct pk_instr_record *const to = &sum->profile.records.items[row];
    struct pk_sum_note *const note = &sum->notes.items[row];
    uint64_t *const sums = sum->profile.counters.items + to->first_counter;
    const uint64_t *const counters = pk_instr_counters(profile, from);
    if (pk_instr_is_pseudo(profile, from)) {
        /* These are marks, not counts: hot wins over warm, and the rest is the first one's. */
        const uint64_t mark = pk_max(sums[0], counters[0]);
        if (origin <= note->origin)
            memcpy(sums, counters, to->counter_count * sizeof *sums);
        sums[0] = mark;
    } else if (is_new && addend->weight == 1) {
        memcpy(sums, counters, to->counter_count * sizeof *sums);
    } else {
        note->overflowed |= pk_add_counters(sums, counters, to->counter_count, addend->weight);
    }
    note->origin = pk_min(note->origin, origin);
    note->is_sum |= !is_new;

    const struct pk_bytes bitmap = pk_instr_bitmap(profile, from);
    for (size_t i = 0; i < bitmap.size; i++)
        sum->profile.bitmaps.items[to->first_bitmap_byte + i] |= bitmap.data[i];
    return add_sites(sum, to, addend, from);
}

static struct pk_error *intern_all(struct pk_interner *interner, const struct pk_name_list *names) {
    uint32_t number;
    for (size_t i = 0; i < names->count; i++)
        PK_TRY(pk_intern(interner, names->items[i], &number));
    return NULL;
}

static void add_sources(struct pk_instr_sources *to, struct pk_instr_sources from) {
    to->raw_versions |= from.raw_versions;
    to->indexed_versions |= from.indexed_versions;
    to->has_text |= from.has_text;
}

/* llvm-cov tells the two layouts of bitmaps apart by the file's version. Text has none. */
static void note_bitmaps(struct pk_instr_sources *to, const struct pk_instr_profile *profile) {
    const uint32_t raw = profile->sources.raw_versions >> FIRST_RAW_WITH_BITMAPS;
    const uint32_t indexed = profile->sources.indexed_versions >> PK_INDEXED_BITMAPS;
    for (size_t i = 0; (raw | indexed) && i < profile->records.count; i++) {
        if (profile->records.items[i].bitmap_size) {
            *((raw | indexed) & 1 ? &to->has_bitmaps_of_18 : &to->has_later_bitmaps) = true;
            return;
        }
    }
}

static struct pk_error *add(struct pk_instr_sum *sum, const struct sum_addition *addition) {
    const struct pk_instr_profile *const profile = addition->addend->profile;
    if (addition->missing) {
        PK_TRY(pk_index_reserve(&sum->index, addition->missing));
        PK_TRY(pk_vector_reserve_large(&sum->profile.records, addition->missing));
        PK_TRY(pk_vector_reserve_large(&sum->profile.counters, addition->missing_counters));
    }
    for (size_t i = 0; i < profile->records.count; i++) {
        if (i + LOOKAHEAD < profile->records.count && addition->rows[i + LOOKAHEAD] == PK_NONE)
            pk_index_prefetch(&sum->index, hash_of(&profile->records.items[i + LOOKAHEAD]));
        PK_TRY(add_record(sum, addition->addend, i, addition->rows[i]));
    }
    PK_TRY(intern_all(&sum->other_names, &profile->other_names));
    PK_TRY(intern_all(&sum->vtable_names, &profile->vtable_names));
    PK_TRY(intern_all(&sum->build_ids, &profile->build_ids));

    note_bitmaps(&sum->profile.sources, profile);
    const bool is_bare = !profile->records.count;
    *(is_bare ? &sum->bare_variant : &sum->profile.variant) |= profile->variant;
    add_sources(is_bare ? &sum->bare_sources : &sum->profile.sources, profile->sources);
    return pk_instr_check_size(&sum->profile, NULL);
}

struct pk_error *pk_instr_sum_add(struct pk_instr_sum *sum, const struct pk_addend *addend) {
    const size_t count = addend->profile->records.count;
    PK_AUTO_FREE uint32_t *rows = NULL;
    PK_TRY(pk_allocate(&rows, count));
    struct sum_addition addition = {addend, rows};
    /* Rows are only ever appended, so those found stay valid between the two locks. */
    pthread_rwlock_rdlock(&sum->shape_lock);
    look_up(sum, &addition);
    pthread_rwlock_unlock(&sum->shape_lock);
    if (addition.missing && addend->profile->sources.indexed_versions)
        PK_TRY(pk_parallel_for(addend->threads, count / NAMES_PER_TASK + 1, check_new_names,
                               &addition));
    pthread_mutex_lock(&sum->adding);
    if (addition.missing)
        pthread_rwlock_wrlock(&sum->shape_lock);
    struct pk_error *const error = add(sum, &addition);
    if (addition.missing)
        pthread_rwlock_unlock(&sum->shape_lock);
    pthread_mutex_unlock(&sum->adding);
    return error;
}

void pk_instr_sum_deinit(struct pk_instr_sum *sum) {
    pk_instr_profile_deinit(&sum->profile);
    pk_vector_deinit(&sum->notes);
    pk_vector_deinit(&sum->is_pseudo);
    pk_index_deinit(&sum->index);
    pk_value_table_deinit(&sum->values);
    pk_interner_deinit(&sum->other_names);
    pk_interner_deinit(&sum->vtable_names);
    pk_interner_deinit(&sum->build_ids);
}
