#include "bolt/merge/fdata_sum.h"

#include "base/hash.h"
#include "base/number.h"
#include "wire/endian.h"

/* These read the number that ends at `end`, and return where the blank before it is, or null. */

static const char *take_any_count(const char *start, const char *end, uint64_t *count) {
    while (end > start && (pk_is_blank(end[-1]) || end[-1] == '\r'))
        end--;
    const char *digits = end;
    while (digits > start && !pk_is_blank(digits[-1]))
        digits--;
    const bool is_valid =
        digits > start && pk_parse_decimal((struct pk_str){digits, (size_t)(end - digits)}, count);
    return is_valid ? digits - 1 : NULL;
}

/* Up to seven digits take no branch that depends on how many there are. */
static inline const char *take_count(const char *start, const char *end, uint64_t *count) {
    const uint64_t ones = UINT64_MAX / 255;
    if (end - start < 8)
        return take_any_count(start, end, count);
    uint64_t word = pk_load_le64((const uint8_t *)end - 8) ^ (ones * '0');
    const uint64_t others = ((word + ones * (0x80 - 10)) | word) & ones * 0x80;
    const unsigned digits = (unsigned)__builtin_clzll(others | 1) / 8;
    const char *const blank = end - digits - 1;
    if (!digits || *blank != ' ')
        return take_any_count(start, end, count);
    word &= UINT64_MAX << (64 - 8 * digits);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *count = (word * 10000 + (word >> 32)) & 0xffffffff;
    return blank;
}

/*
 * Cuts lines up to the next that is no record, and returns where they end. A line without proper
 * counts is hashed with its line ending, so it is never known, and the parser will refuse it.
 */
static const char *scan_lines(const struct pk_fdata_parser *parser, const struct pk_index *index,
                              struct pk_fdata_batch *batch) {
    const char *next = parser->next;
    size_t count = 0;
    do {
        struct pk_fdata_line *const line = &batch->lines[count++];
        const char *const start = pk_skip_blanks(next), *const end = rawmemchr(start, '\n');
        *line = (struct pk_fdata_line){.start = start};
        const char *places_end = take_count(start, end, &line->count);
        if (places_end && !parser->has_plain_samples && *start < '3')
            places_end = take_count(start, places_end, &line->mispredicted);
        next = end + 1;
        line->hash = pk_hash_bytes(start, (size_t)((places_end ? places_end : next) - start));
        pk_index_prefetch(index, line->hash);
    } while (count < PK_FDATA_BATCH_SIZE && next != parser->end && *next >= '0' && *next <= '9');
    batch->first_line = parser->line + 1;
    batch->count = count;
    return next;
}

static inline bool find_line(const struct pk_fdata_sum *sum, struct pk_fdata_line *line) {
    for (struct pk_lookup at = pk_index_lookup(&sum->index, line->hash); pk_lookup_next(&at);) {
        if (sum->lines.items[at.row].hash == line->hash >> 32) {
            line->row = at.row;
            line->function = sum->lines.items[at.row].function;
            return true;
        }
    }
    line->row = PK_NONE;
    return false;
}

static bool find_lines(const struct pk_fdata_sum *sum, struct pk_fdata_batch *batch) {
    bool are_known = true;
    for (size_t i = 0; i < batch->count; i++)
        are_known &= find_line(sum, &batch->lines[i]);
    return are_known;
}

/* Gives the line that the parser is at a record with no counts yet. */
static struct pk_error *learn_line(struct pk_fdata_sum *sum, struct pk_fdata_parser *parser,
                                   struct pk_fdata_line *line) {
    PK_TRY(pk_fdata_parser_next(parser));
    PK_TRY(pk_fdata_parser_intern(parser, &sum->profile));
    const struct pk_fdata_record record = {parser->record.from, parser->record.to};
    line->row = (uint32_t)sum->lines.count;
    line->function = !parser->is_load && pk_fdata_is_local(&record) ? record.from.name : PK_NONE;
    /* Other threads go on after a failure, so the tables must stay in step. */
    PK_TRY(pk_vector_reserve(&sum->lines, 1));
    PK_TRY(pk_index_reserve(&sum->index, 1));
    if (parser->is_load)
        PK_TRY(pk_vector_push(&sum->loads, line->row));
    PK_TRY(pk_vector_push(&sum->profile.code.records, record));
    PK_TRY(pk_vector_push(
        &sum->lines, (struct pk_fdata_known_line){(uint32_t)(line->hash >> 32), line->function}));
    return pk_index_insert(&sum->index, line->hash, line->row);
}

static struct pk_error *learn_lines(struct pk_fdata_sum *sum, struct pk_fdata_parser *parser,
                                    struct pk_fdata_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        struct pk_fdata_line *const line = &batch->lines[i];
        if (line->row != PK_NONE || find_line(sum, line))
            continue;
        parser->next = line->start;
        parser->line = batch->first_line + i - 1;
        PK_TRY(learn_line(sum, parser, line));
    }
    return NULL;
}

static void add_to_record(struct pk_fdata_sum *sum, size_t row, uint64_t count,
                          uint64_t mispredicted) {
    struct pk_fdata_record *const record = &sum->profile.code.records.items[row];
    record->count = pk_saturating_add(record->count, count);
    record->mispredicted = pk_saturating_add(record->mispredicted, mispredicted);
}

static void count_lines(struct pk_fdata_sum *sum, struct pk_fdata_pending *rows,
                        const struct pk_fdata_batch *batch, uint64_t weight) {
    bool is_locked = false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct pk_fdata_line *const line = &batch->lines[i];
        struct pk_fdata_pending *const pending = &rows[line->row];
        uint64_t count =
            pk_saturating_add(pending->count, pk_saturating_multiply(line->count, weight));
        uint64_t mispredicted = pk_saturating_add(
            pending->mispredicted, pk_saturating_multiply(line->mispredicted, weight));
        if ((count | mispredicted) > UINT32_MAX) {
            if (!is_locked)
                pthread_rwlock_wrlock(&sum->lock);
            is_locked = true;
            add_to_record(sum, line->row, count, mispredicted);
            count = mispredicted = 0;
        }
        *pending = (struct pk_fdata_pending){(uint32_t)count, (uint32_t)mispredicted};
    }
    if (is_locked)
        pthread_rwlock_unlock(&sum->lock);
}

struct pk_error *pk_fdata_sum_add(struct pk_fdata_sum *sum, unsigned counter,
                                  struct pk_fdata_parser *parser, uint64_t weight,
                                  struct pk_fdata_batch *batch) {
    struct pk_fdata_counter *const own = &sum->counters[counter];
    const char *const end = scan_lines(parser, &own->index_seen, batch);
    pthread_rwlock_rdlock(&sum->lock);
    const bool are_known = find_lines(sum, batch);
    own->index_seen = sum->index;
    pthread_rwlock_unlock(&sum->lock);
    if (!are_known) {
        pthread_rwlock_wrlock(&sum->lock);
        struct pk_error *const error = learn_lines(sum, parser, batch);
        own->index_seen = sum->index;
        pthread_rwlock_unlock(&sum->lock);
        PK_TRY(error);
    }
    PK_TRY(pk_vector_extend(&own->rows, own->index_seen.count - own->rows.count));
    count_lines(sum, own->rows.items, batch, weight);
    parser->next = end;
    parser->line = batch->first_line + batch->count - 1;
    return pk_fdata_parser_skip(parser);
}

static void forget_lines(struct pk_fdata_sum *sum) {
    pk_vector_deinit(&sum->lines);
    pk_index_deinit(&sum->index);
    for (size_t i = 0; i < PK_COUNT_OF(sum->counters); i++)
        pk_vector_deinit(&sum->counters[i].rows);
}

void pk_fdata_sum_finish(struct pk_fdata_sum *sum) {
    for (size_t i = 0; i < PK_COUNT_OF(sum->counters); i++) {
        const struct pk_fdata_pending *const rows = sum->counters[i].rows.items;
        for (size_t row = 0; row < sum->counters[i].rows.count; row++)
            add_to_record(sum, row, rows[row].count, rows[row].mispredicted);
    }
    forget_lines(sum);
}

void pk_fdata_sum_clear(struct pk_fdata_sum *sum) {
    forget_lines(sum);
    pk_vector_deinit(&sum->loads);
    pk_fdata_deinit(&sum->profile);
}
