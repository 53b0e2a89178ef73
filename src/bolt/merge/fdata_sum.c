#include "bolt/merge/fdata_sum.h"

#include "base/newlines.h"
#include "base/number.h"
#include "base/pages.h"
#include "base/shared_index.h"

/* Among all threads, which makes 4 MB. */
enum { MOST_PENDING_ROWS = 512 << 10 };

/* The lines of a batch that the sum lacks. */
struct new_lines {
    size_t count;
    size_t first_row;
    struct pk_fdata_line *lines[PK_FDATA_BATCH_SIZE];
    struct pk_fdata_entry entries[PK_FDATA_BATCH_SIZE];
};

static bool has_hash(const struct pk_fdata_sum *sum, uint32_t row, uint64_t hash) {
    return sum->lines.items[row].hash == hash >> 32;
}

static void find_row(const struct pk_fdata_sum *sum, struct pk_fdata_line *line) {
    struct pk_lookup at = pk_index_lookup(&sum->profile.code.index, line->hash);
    while (pk_shared_next(&at) && !has_hash(sum, at.row, line->hash))
        ;
    line->row = at.row;
    if (at.row != PK_NONE)
        line->function = sum->lines.items[at.row].function;
}

/* Returns whether it found them all. */
static bool find_rows(const struct pk_fdata_sum *sum, const struct pk_fdata_counter *counter,
                      struct pk_fdata_batch *batch) {
    const struct pk_index index = {sum->profile.code.index.slots, sum->profile.code.index.capacity};
    const struct pk_fdata_known_line *const known = sum->lines.items;
    const struct pk_fdata_record *const records = sum->profile.code.records.items;
    const struct pk_fdata_pending *const pending = counter->rows.items;
    const size_t own_rows = counter->rows.count;
    struct pk_fdata_line *const end = batch->lines + batch->count;
    for (struct pk_fdata_line *line = batch->lines; line < end; line++) {
        line->row = pk_shared_guess(&index, line->hash);
        const size_t row = line->row == PK_NONE ? 0 : line->row;
        __builtin_prefetch(&known[row]);
        __builtin_prefetch(row < own_rows ? (const void *)&pending[row] : &records[row].count);
    }
    bool are_known = true;
    for (struct pk_fdata_line *line = batch->lines; line < end; line++) {
        if (PK_LIKELY(line->row != PK_NONE && known[line->row].hash == line->hash >> 32)) {
            line->function = known[line->row].function;
        } else {
            find_row(sum, line);
            are_known &= line->row != PK_NONE;
        }
    }
    return are_known;
}

static struct pk_error *parse_new_lines(struct pk_fdata_parser parser, struct pk_fdata_batch *batch,
                                        struct new_lines *new) {
    /* By a part of the hash, so that a line that is repeated nearby seldom gets two rows. */
    uint64_t seen[PK_FDATA_BATCH_SIZE];
    for (size_t i = 0; i < PK_COUNT_OF(seen); i++)
        seen[i] = ~i; /* No hash that belongs there. */
    new->count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct pk_fdata_line *const line = &batch->lines[i];
        uint64_t *const last_alike = &seen[line->hash % PK_COUNT_OF(seen)];
        if (line->row != PK_NONE || *last_alike == line->hash)
            continue;
        *last_alike = line->hash;
        parser.next = line->start;
        PK_TRY(pk_fdata_parser_next(&parser, &new->entries[new->count]));
        new->lines[new->count++] = line;
    }
    return NULL;
}

/*
 * Moving the index holds up all threads, so it grows fourfold while more rows are expected. It does
 * not leap to that size, since an input may be many runs joined, which repeat their lines.
 */
static struct pk_error *grow(struct pk_fdata_sum *sum) {
    struct pk_fdata_table *const table = &sum->profile.code;
    const size_t count = sum->lines.count;
    if (count + PK_FDATA_BATCH_SIZE <= sum->room)
        return NULL;
    const size_t wanted =
        pk_max(pk_min(3 * count, sum->expected_rows), count + PK_FDATA_BATCH_SIZE);
    PK_TRY(pk_vector_reserve_large(&table->records, PK_FDATA_BATCH_SIZE));
    PK_TRY(pk_vector_reserve_large(&sum->lines, PK_FDATA_BATCH_SIZE));
    PK_TRY(pk_shared_reserve(&table->index, wanted - count, sum->threads));
    sum->room =
        pk_min(pk_min(table->records.capacity, sum->lines.capacity), pk_index_room(&table->index));
    return NULL;
}

/* Untouched room costs nothing, and saves moving the rows as later inputs add theirs. */
struct pk_error *pk_fdata_sum_begin(struct pk_fdata_sum *sum, struct pk_str text) {
    enum { SAMPLE_SIZE = 16 << 10, MOST_EXPECTED_ROWS = 2 << 20 };
    const struct pk_str sample = {text.data, pk_min(text.size, SAMPLE_SIZE)};
    sum->expected_rows =
        pk_min(pk_count_newlines(sample) * (1 + (text.size / SAMPLE_SIZE)), MOST_EXPECTED_ROWS);
    PK_TRY(pk_vector_reserve_large(&sum->profile.code.records, 2 * sum->expected_rows));
    PK_TRY(pk_vector_reserve(&sum->lines, 2 * sum->expected_rows));
    return grow(sum);
}

/* Returns with the lock held and room for `count` rows, unless it fails. */
static struct pk_error *lock_with_room(struct pk_fdata_sum *sum, size_t count) {
    for (;;) {
        pthread_mutex_lock(&sum->lock);
        if (sum->lines.count + count <= sum->room)
            return NULL;
        pthread_mutex_unlock(&sum->lock);
        pk_fdata_sum_leave(sum);
        pthread_rwlock_wrlock(&sum->growth_lock);
        struct pk_error *const error = grow(sum);
        pthread_rwlock_unlock(&sum->growth_lock);
        pk_fdata_sum_enter(sum);
        PK_TRY(error);
    }
}

static struct pk_error *number_names_and_rows(struct pk_fdata_sum *sum, struct new_lines *new) {
    PK_TRY(pk_vector_reserve(&sum->loads, new->count));
    for (size_t i = 0; i < new->count; i++)
        PK_TRY(pk_fdata_intern_names(&sum->profile, &new->entries[i],
                                     new->entries[i ? i - 1 : 0].record.from.name));
    new->first_row = sum->lines.count;
    for (size_t i = 0; i < new->count; i++)
        if (new->entries[i].is_load)
            sum->loads.items[sum->loads.count++] = (uint32_t)(new->first_row + i);
    sum->lines.count += new->count;
    sum->profile.code.records.count = sum->profile.code.index.count = sum->lines.count;
    return NULL;
}

/* A line keeps its row even if another thread's gets into the index first. */
static void fill_rows(struct pk_fdata_sum *sum, const struct new_lines *new) {
    for (size_t i = 0; i < new->count; i++) {
        const struct pk_fdata_record *const record = &new->entries[i].record;
        struct pk_fdata_line *const line = new->lines[i];
        line->row = (uint32_t)(new->first_row + i);
        line->function =
            !new->entries[i].is_load && pk_fdata_is_local(record) ? record->from.name : PK_NONE;
        sum->profile.code.records.items[line->row] =
            (struct pk_fdata_record){record->from, record->to};
        sum->lines.items[line->row] =
            (struct pk_fdata_known_line){(uint32_t)(line->hash >> 32), line->function};
    }
    for (size_t i = 0; i < new->count; i++) {
        const struct pk_fdata_line *const line = new->lines[i];
        struct pk_lookup at = pk_index_lookup(&sum->profile.code.index, line->hash);
        while (pk_shared_next_or_insert(&at, line->row) && !has_hash(sum, at.row, line->hash))
            ;
    }
}

static struct pk_error *learn_lines(struct pk_fdata_sum *sum, const struct pk_fdata_parser *parser,
                                    struct pk_fdata_batch *batch) {
    struct new_lines new;
    PK_TRY(parse_new_lines(*parser, batch, &new));
    PK_TRY(lock_with_room(sum, new.count));
    struct pk_error *const error = number_names_and_rows(sum, &new);
    pthread_mutex_unlock(&sum->lock);
    PK_TRY(error);
    fill_rows(sum, &new);
    for (size_t i = 0; i < batch->count; i++)
        if (batch->lines[i].row == PK_NONE)
            find_row(sum, &batch->lines[i]);
    return NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes to it. */
static inline void add_atomically(uint64_t *sum, uint64_t count) {
    uint64_t seen = __atomic_load_n(sum, __ATOMIC_RELAXED);
    while (count && !__atomic_compare_exchange_n(sum, &seen, pk_saturating_add(seen, count), true,
                                                 __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}

static void add_to_record(struct pk_fdata_sum *sum, size_t row, uint64_t count,
                          uint64_t mispredicted) {
    struct pk_fdata_record *const record = &sum->profile.code.records.items[row];
    add_atomically(&record->count, count);
    add_atomically(&record->mispredicted, mispredicted);
}

static void count_lines(struct pk_fdata_sum *sum, const struct pk_fdata_counter *counter,
                        const struct pk_fdata_batch *batch, uint64_t weight) {
    struct pk_fdata_pending *const rows = counter->rows.items;
    const size_t own_rows = counter->rows.count;
    for (const struct pk_fdata_line *line = batch->lines; line < batch->lines + batch->count;
         line++) {
        const uint64_t count = pk_saturating_multiply(line->count, weight);
        const uint64_t mispredicted = pk_saturating_multiply(line->mispredicted, weight);
        struct pk_fdata_pending added;
        if (line->row < own_rows &&
            !__builtin_add_overflow(rows[line->row].count, count, &added.count) &&
            !__builtin_add_overflow(rows[line->row].mispredicted, mispredicted,
                                    &added.mispredicted))
            rows[line->row] = added;
        else
            add_to_record(sum, line->row, count, mispredicted);
    }
}

struct pk_error *pk_fdata_sum_add(struct pk_fdata_sum *sum, unsigned thread,
                                  const struct pk_fdata_parser *parser, uint64_t weight,
                                  struct pk_fdata_batch *batch) {
    struct pk_fdata_counter *const counter = &sum->counters[thread];
    const size_t own_rows = pk_min(sum->room, MOST_PENDING_ROWS / sum->threads);
    PK_TRY(pk_vector_extend(&counter->rows, own_rows - counter->rows.count));
    if (!find_rows(sum, counter, batch))
        PK_TRY(learn_lines(sum, parser, batch));
    count_lines(sum, counter, batch, weight);
    return NULL;
}

static struct pk_error *finish_rows(void *context, struct pk_batch batch) {
    struct pk_fdata_sum *const sum = context;
    struct pk_fdata_record *const records = sum->profile.code.records.items;
    for (unsigned thread = 0; thread < sum->threads; thread++) {
        const struct pk_fdata_counter *const counter = &sum->counters[thread];
        for (size_t row = batch.first; row < pk_min(batch.end, counter->rows.count); row++)
            pk_fdata_add_counts(&records[row], counter->rows.items[row].count,
                                counter->rows.items[row].mispredicted);
    }
    uint64_t total = 0;
    for (size_t row = batch.first; row < batch.end; row++)
        total = pk_saturating_add(total, pk_max(records[row].count, records[row].mispredicted));
    add_atomically(&sum->total, total);
    return NULL;
}

static void forget_lines(struct pk_fdata_sum *sum) {
    pk_vector_deinit(&sum->lines);
    pk_index_deinit(&sum->profile.code.index);
    for (unsigned thread = 0; thread < sum->threads; thread++)
        pk_vector_deinit(&sum->counters[thread].rows);
    sum->room = 0;
}

struct pk_error *pk_fdata_sum_finish(struct pk_fdata_sum *sum, struct pk_fdata *profile) {
    PK_TRY(pk_parallel_batches(sum->threads, sum->lines.count, finish_rows, sum));
    forget_lines(sum);
    *profile = sum->profile;
    sum->profile = (struct pk_fdata){0};
    return NULL;
}

void pk_fdata_sum_clear(struct pk_fdata_sum *sum) {
    forget_lines(sum);
    pk_fdata_deinit(&sum->profile);
    pk_vector_deinit(&sum->loads);
}
