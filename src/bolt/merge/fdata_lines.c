#include "bolt/merge/fdata_lines.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/newlines.h"
#include "base/number.h"
#include "base/shared_index.h"
#include "wire/endian.h"

size_t pk_fdata_count_parts(const struct pk_fdata_parser *whole) {
    return ((size_t)(whole->end - whole->next) + PK_FDATA_PART_SIZE - 1) / PK_FDATA_PART_SIZE;
}

/*
 * Points `part` at its lines in `text`, which starts at `offset` in the file's. For a later part
 * that is a byte early, to show whether a line starts. Fails if the last line does not end in it.
 */
static bool cut_part(struct pk_str text, size_t offset, bool is_later,
                     struct pk_fdata_parser *part) {
    const size_t last = pk_min(is_later + PK_FDATA_PART_SIZE, text.size) - 1;
    const char *const before = is_later ? memchr(text.data, '\n', last) : NULL;
    if (is_later && !before) {
        part->next = part->end;
        return true;
    }
    const char *const ending = memchr(text.data + last, '\n', text.size - last);
    if (!ending)
        return false;
    part->next = is_later ? before + 1 : text.data;
    part->end = ending + 1;
    part->end_offset = offset + (size_t)(part->end - text.data);
    return true;
}

struct pk_fdata_parser pk_fdata_part(const struct pk_fdata_parser *whole, size_t number,
                                     const struct pk_file *file, struct pk_window *window) {
    const bool is_later = number > 0;
    const size_t offset = pk_fdata_parser_offset(whole) + (number * PK_FDATA_PART_SIZE) - is_later;
    const struct pk_str rest = pk_str_skip(whole->text, offset);
    struct pk_bytes unread = pk_str_as_bytes(rest);
    struct pk_fdata_parser part = *whole;
    if (!cut_part(pk_bytes_as_str(pk_file_window(file, &unread, 1, window)), offset, is_later,
                  &part))
        cut_part(rest, offset, is_later, &part);
    return part;
}

/* These read the number that ends at `end`, and return where the blank before it is, or null. */

static const char *take_any_count(const char *start, const char *end, uint64_t *count) {
    while (end > start && pk_is_blank(end[-1]))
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
    const unsigned digits = (unsigned)__builtin_ctzll(__builtin_bswap64(others | 1)) / 8;
    const char *const blank = end - digits - 1;
    if (!digits || *blank != ' ')
        return take_any_count(start, end, count);
    word &= UINT64_MAX << (64 - 8 * digits);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *count = (word * 10000 + (word >> 32)) & 0xffffffff;
    return blank;
}

/* Mispredictions are few, or not measured at all. */
static inline const char *take_small_count(const char *start, const char *end, uint64_t *count) {
    if (end - start < 2 || end[-2] != ' ' || !pk_is_digit(end[-1]))
        return take_count(start, end, count);
    *count = (uint64_t)(end[-1] - '0');
    return end - 2;
}

/* Returns the size of the text before the counts. If they are not proper, that is the whole line.
 */
static size_t read_counts(const char *end, bool has_plain_samples, struct pk_fdata_line *line) {
    const char *const start = line->start;
    line->mispredicted = 0;
    const char *text_end = end;
    while (text_end > start && (text_end[-1] == '\r' || pk_is_blank(text_end[-1])))
        text_end--;
    const char *places_end = take_count(start, text_end, &line->count);
    if (places_end && !has_plain_samples && *start < '3')
        places_end = take_small_count(start, places_end, &line->mispredicted);
    return (size_t)((places_end ? places_end : end + 1) - start);
}

static void hash_lines(struct pk_fdata_batch *batch, const size_t *sizes, struct pk_index index) {
    for (size_t i = 0, count = batch->count; i < count; i++) {
        const uint64_t hash = XXH3_64bits(batch->lines[i].start, sizes[i]);
        batch->lines[i].hash = hash;
        pk_shared_prefetch(&index, hash);
    }
}

const char *pk_fdata_scan(const struct pk_fdata_parser *parser, const struct pk_index *index,
                          struct pk_fdata_batch *batch) {
    /* Where comments or blank lines keep batches short, looking far ahead would be wasted. */
    const size_t most = pk_min(2 * batch->count, PK_FDATA_BATCH_SIZE);
    const char *ends[PK_FDATA_BATCH_SIZE + PK_NEWLINES_SLACK];
    const char *next = pk_skip_blanks(parser->next);
    const size_t found = pk_find_newlines(
        pk_widest_vector_unit(), (struct pk_str){next, (size_t)(parser->end - next)}, ends, most);
    const bool has_plain_samples = parser->has_plain_samples;
    size_t sizes[PK_FDATA_BATCH_SIZE];
    size_t count = 0;
    do {
        batch->lines[count].start = next;
        sizes[count] = read_counts(ends[count], has_plain_samples, &batch->lines[count]);
        next = ends[count++] + 1;
    } while (count < found && pk_is_digit(*next));
    batch->offset = pk_fdata_parser_offset(parser);
    batch->count = count;
    hash_lines(batch, sizes, (struct pk_index){index->slots, index->capacity});
    return next;
}
