#include "instr/merge/rows.h"

#include "base/cursor.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "symbol/many_guids.h"

enum { LOOKAHEAD = 8, NEARBY_ROWS = 4 };

/* Enough for malloc() to map the large arrays apart, so that they later grow without a copy. */
enum { FIRST_ROOM_FOR_ROWS = 128 << 10, FIRST_ROOM_FOR_COUNTERS = 1 << 20 };

struct row_search {
    struct pk_sum_rows *rows;
    const struct pk_instr_profile *profile;
    const char *path;
    uint64_t threads;
    struct pk_arena *names;         /* If set, the names lie there, and it may be taken over. */
    struct pk_row_placement *found; /* By record. The row is PK_NONE while it is missing. */
};

static uint64_t hash_of(const struct pk_instr_record *record) {
    const uint64_t shape = record->counter_count + ((uint64_t)record->bitmap_size << 16) +
                           ((uint64_t)pk_instr_sites_before(record, PK_VALUE_KINDS) << 32);
    return record->md5 ^ pk_hash_pair(shape, record->hash);
}

/* A module's shape has no counters, and a run of it no marks. */
static bool is_pseudo(const struct pk_instr_profile *profile,
                      const struct pk_instr_record *record) {
    return profile->counters.items && pk_instr_is_pseudo(profile, record);
}

/* Whether `record` can simply be added to `row`. */
static bool is_like(const struct row_search *search, size_t row,
                    const struct pk_instr_record *record) {
    const struct pk_instr_record *const known = &search->rows->profile.records.items[row];
    return known->hash == record->hash && pk_instr_same_name(known, record) &&
           known->counter_count == record->counter_count &&
           known->bitmap_size == record->bitmap_size &&
           memcmp(known->site_counts, record->site_counts, sizeof known->site_counts) == 0 &&
           search->rows->is_pseudo.items[row] == is_pseudo(search->profile, record);
}

static uint32_t find(const struct row_search *search, const struct pk_instr_record *record,
                     uint64_t hash) {
    for (struct pk_lookup at = pk_index_lookup(&search->rows->index, hash); pk_lookup_next(&at);)
        if (is_like(search, at.row, record))
            return at.row;
    return PK_NONE;
}

static uint32_t find_near(const struct row_search *search, size_t first,
                          const struct pk_instr_record *record) {
    const struct pk_instr_profile *const known = &search->rows->profile;
    for (size_t row = first; row < pk_min(first + NEARBY_ROWS, known->records.count); row++)
        if (known->records.items[row].md5 == record->md5 && is_like(search, row, record))
            return (uint32_t)row;
    return PK_NONE;
}

/* Profiles of one program list its functions in much the same order, so this walks the rows too. */
static void look_up(const struct row_search *search, struct pk_batch batch) {
    const struct pk_instr_profile *const profile = search->profile;
    size_t likely = 0, earlier_likely = 0, misses_in_a_row = 0;
    for (size_t i = batch.first; i < batch.end; i++) {
        const struct pk_instr_record *const record = &profile->records.items[i];
        if (misses_in_a_row > 1 && i + LOOKAHEAD < batch.end)
            pk_index_prefetch(&search->rows->index, hash_of(record + LOOKAHEAD));
        else if (likely + LOOKAHEAD < search->rows->profile.records.count)
            pk_prefetch_name(search->rows->profile.records.items[likely + LOOKAHEAD].name.data);
        uint32_t row = find_near(search, likely, record);
        misses_in_a_row = row == PK_NONE ? misses_in_a_row + 1 : 0;
        if (row == PK_NONE) {
            /* Rows that were made for a later input lie further on, again in that order. */
            row = find_near(search, earlier_likely, record);
            if (row == PK_NONE)
                row = find(search, record, hash_of(record));
            if (row != PK_NONE)
                earlier_likely = likely;
        }
        search->found[i] = (struct pk_row_placement){row, record->first_counter,
                                                     record->first_bitmap_byte, record->first_site};
        if (row != PK_NONE)
            likely = (size_t)row + 1;
    }
}

static struct pk_error *check_new_names(const struct row_search *search, struct pk_batch batch) {
    const struct pk_instr_profile *const profile = search->profile;
    struct pk_str names[PK_BATCH_SIZE];
    uint64_t md5s[PK_BATCH_SIZE];
    size_t count = 0;
    for (size_t i = batch.first; i < batch.end; i++)
        if (search->found[i].row == PK_NONE)
            names[count++] = profile->records.items[i].name;
    if (count)
        pk_names_md5(names, count, md5s);
    for (size_t i = batch.first, next = 0; next < count; i++) {
        const struct pk_str name = profile->records.items[i].name;
        if (search->found[i].row == PK_NONE && md5s[next++] != profile->records.items[i].md5) {
            const size_t offset = (size_t)((const uint8_t *)name.data - profile->file.bytes.data);
            return pk_error_damaged(pk_at_byte(search->path, offset),
                                    "the name '%.*s' does not match its stored MD5",
                                    PK_STR_ARG(name));
        }
    }
    return NULL;
}

static struct pk_error *search_batch(void *context, struct pk_batch batch) {
    const struct row_search *const search = context;
    pthread_rwlock_rdlock(&search->rows->lock);
    look_up(search, batch);
    pthread_rwlock_unlock(&search->rows->lock);
    return search->profile->sources.indexed_versions ? check_new_names(search, batch) : NULL;
}

/* What the missing rows need. */
struct room {
    size_t rows, counters;
};

static struct room measure_missing(const struct row_search *search) {
    struct room room = {0};
    for (size_t i = 0; i < search->profile->records.count; i++) {
        if (search->found[i].row == PK_NONE) {
            room.rows++;
            room.counters += search->profile->records.items[i].counter_count;
        }
    }
    return room;
}

/*
 * Other threads go on after a failure here, so a row is either made whole or not at all. For now it
 * borrows its name.
 */
static struct pk_error *make_row(const struct row_search *search, struct pk_instr_record record,
                                 uint64_t hash) {
    struct pk_sum_rows *const rows = search->rows;
    struct pk_instr_profile *const known = &rows->profile;
    const bool is_marked = is_pseudo(search->profile, &record);
    const uint32_t site_count = pk_instr_sites_before(&record, PK_VALUE_KINDS);
    if (site_count > INT32_MAX - rows->site_count)
        return pk_error_no_memory();
    record.first_counter = (uint32_t)known->counters.count;
    record.first_bitmap_byte = (uint32_t)known->bitmaps.count;
    record.first_site = rows->site_count;
    PK_TRY(pk_vector_extend(&known->counters, record.counter_count));
    if (record.bitmap_size)
        PK_TRY(pk_vector_extend(&known->bitmaps, record.bitmap_size));
    PK_TRY(pk_index_insert(&rows->index, hash, known->records.count));
    rows->site_count += site_count;
    known->records.items[known->records.count++] = record;
    rows->notes.items[rows->notes.count++] = (struct pk_row_note){PK_NO_ORIGIN};
    rows->is_pseudo.items[rows->is_pseudo.count++] = is_marked;
    return NULL;
}

static struct pk_error *make_room(struct pk_sum_rows *rows, struct room room, uint64_t threads) {
    /* Room that is never filled costs nothing, where growing would hold up every thread. */
    if (rows->profile.records.count + room.rows >= PK_BATCH_SIZE &&
        rows->profile.records.capacity < FIRST_ROOM_FOR_ROWS) {
        PK_TRY(pk_vector_reserve(&rows->profile.records, FIRST_ROOM_FOR_ROWS));
        PK_TRY(pk_vector_reserve(&rows->profile.counters, FIRST_ROOM_FOR_COUNTERS));
        PK_TRY(pk_vector_reserve(&rows->notes, FIRST_ROOM_FOR_ROWS));
    }
    PK_TRY(pk_index_reserve(&rows->index, room.rows));
    PK_TRY(pk_vector_prepare(threads, &rows->profile.records, room.rows));
    PK_TRY(pk_vector_prepare(threads, &rows->profile.counters, room.counters));
    PK_TRY(pk_vector_prepare(threads, &rows->notes, room.rows));
    return pk_vector_reserve(&rows->is_pseudo, room.rows);
}

static struct pk_error *make_rows(const struct row_search *search, struct room room) {
    struct pk_sum_rows *const rows = search->rows;
    PK_TRY(pk_instr_check_size(&rows->profile, NULL));
    PK_TRY(make_room(rows, room, search->threads));
    const struct pk_instr_record *const records = search->profile->records.items;
    const size_t count = search->profile->records.count;
    for (size_t i = 0; i < count; i++) {
        if (i + LOOKAHEAD < count && search->found[i + LOOKAHEAD].row == PK_NONE)
            pk_index_prefetch(&rows->index, hash_of(&records[i + LOOKAHEAD]));
        uint32_t *const row = &search->found[i].row;
        if (*row != PK_NONE)
            continue;
        /* It may be there by now: from another thread, or as a repeat. */
        const uint64_t hash = hash_of(&records[i]);
        *row = find(search, &records[i], hash);
        if (*row == PK_NONE) {
            *row = (uint32_t)rows->profile.records.count;
            PK_TRY(make_row(search, records[i], hash));
        }
    }
    return pk_instr_check_size(&rows->profile, NULL);
}

/* Makes the rows from `first` on own their names. If memory runs out, they are left without. */
static struct pk_error *keep_names(const struct row_search *search, size_t first) {
    struct pk_instr_profile *const known = &search->rows->profile;
    struct pk_instr_record *const records = known->records.items;
    size_t size = 0;
    for (size_t row = first; row < known->records.count; row++)
        size += records[row].name.size + 1;
    /* If most of a module's names are new, they can stay where they are. */
    if (search->names && size > search->names->size / 2) {
        pk_arena_take_over(&known->arena, search->names);
        return NULL;
    }
    char *next = pk_arena_allocate(&known->arena, size);
    if (!next) {
        for (size_t row = first; row < known->records.count; row++)
            records[row].name = pk_str_of("");
        return pk_error_no_memory();
    }
    pk_prepare_pages(search->threads, next, size);
    for (size_t row = first; row < known->records.count; row++) {
        if (row + LOOKAHEAD < known->records.count)
            pk_prefetch_name(records[row + LOOKAHEAD].name.data);
        struct pk_str *const name = &records[row].name;
        name->data = memcpy(next, name->data, name->size);
        next += name->size;
        *next++ = '\0';
    }
    return NULL;
}

static struct pk_error *place(struct row_search search, struct pk_row_placements *placements) {
    PK_TRY(pk_vector_reserve(placements, search.profile->records.count));
    search.found = placements->items + placements->count;
    placements->count += search.profile->records.count;
    PK_TRY(
        pk_parallel_batches(search.threads, search.profile->records.count, search_batch, &search));
    const struct room room = measure_missing(&search);
    if (!room.rows)
        return NULL;
    pthread_rwlock_wrlock(&search.rows->lock);
    const size_t first_new = search.rows->profile.records.count;
    struct pk_error *const unmade = make_rows(&search, room);
    struct pk_error *const unnamed = keep_names(&search, first_new);
    pthread_rwlock_unlock(&search.rows->lock);
    if (!unmade)
        return unnamed;
    pk_error_free(unnamed);
    return unmade;
}

struct pk_error *pk_sum_rows_place(struct pk_sum_rows *rows, const struct pk_instr_profile *profile,
                                   const char *path, uint64_t threads,
                                   struct pk_row_placements *placements) {
    return place((struct row_search){rows, profile, path, threads}, placements);
}

struct pk_error *pk_sum_rows_bind(struct pk_sum_rows *rows, struct pk_instr_profile *shape,
                                  struct pk_arena *names, uint64_t threads,
                                  struct pk_row_placements *placements) {
    PK_TRY(place((struct row_search){rows, shape, .threads = threads, .names = names}, placements));
    pthread_rwlock_rdlock(&rows->lock);
    for (size_t i = 0; i < shape->records.count; i++)
        shape->records.items[i].name = rows->profile.records.items[placements->items[i].row].name;
    pthread_rwlock_unlock(&rows->lock);
    pk_arena_deinit(names);
    return NULL;
}

void pk_sum_rows_close(struct pk_sum_rows *rows) {
    pk_vector_deinit(&rows->is_pseudo);
    pk_index_deinit(&rows->index);
    size_t kept = 0;
    for (size_t row = 0; row < rows->notes.count; row++) {
        if (rows->notes.items[row].origin == PK_NO_ORIGIN)
            continue;
        if (kept != row) {
            rows->profile.records.items[kept] = rows->profile.records.items[row];
            rows->notes.items[kept] = rows->notes.items[row];
        }
        kept++;
    }
    rows->profile.records.count = rows->notes.count = kept;
}

void pk_sum_rows_deinit(struct pk_sum_rows *rows) {
    pk_instr_profile_deinit(&rows->profile);
    pk_vector_deinit(&rows->notes);
    pk_vector_deinit(&rows->is_pseudo);
    pk_index_deinit(&rows->index);
}
