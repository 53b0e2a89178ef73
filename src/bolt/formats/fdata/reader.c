#include "bolt/formats/fdata/reader.h"

#include "base/lines.h"
#include "base/number.h"
#include "bolt/formats/formats.h"

#define REGENERATE "restore the file, or collect the profile again"

static struct pk_place here(const struct pk_fdata_parser *parser) {
    return pk_at_line(parser->path, parser->line);
}

static bool ends_field(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

/* The line that starts at `start`, trimmed. */
static struct pk_str line_at(const struct pk_fdata_parser *parser, const char *start) {
    struct pk_lines lines = {.rest = {start, (size_t)(parser->end - start)}};
    struct pk_str line = {0};
    pk_lines_next(&lines, &line);
    return pk_str_trim(line);
}

static bool is_sample_marker(struct pk_str line) {
    return pk_str_is(pk_str_take_word(&line), "no_lbr");
}

static bool is_bolted_marker(struct pk_str line) { return pk_str_is(line, "boltedcollection"); }

/*
 * Passes what is not a record. Files that were joined end to end repeat their markers, which is
 * fine as long as they agree.
 */
static struct pk_error *skip_to_record(struct pk_fdata_parser *parser, bool is_at_top) {
    while (parser->next != parser->end && (*parser->next < '0' || *parser->next > '9')) {
        struct pk_str line = line_at(parser, parser->next);
        const struct pk_place place = pk_at_line(parser->path, parser->line + 1);
        if (is_sample_marker(line)) {
            if (!is_at_top && !parser->has_plain_samples)
                return pk_error_new(PK_ERROR_INCOMPATIBLE, place, "keep the two in separate files",
                                    "plain samples follow branch data");
            pk_str_take_word(&line);
            PK_TRY(pk_fdata_check_events(place, line));
            if (!is_at_top && !pk_str_equal(line, parser->events))
                return pk_error_new(PK_ERROR_INCOMPATIBLE, place,
                                    "merge the files instead of joining them",
                                    "samples of another event follow");
            parser->has_plain_samples = true;
            parser->events = line;
        } else if (is_bolted_marker(line)) {
            if (!is_at_top && !parser->is_from_bolted_binary)
                return pk_error_new(PK_ERROR_INCOMPATIBLE, place, "keep the two in separate files",
                                    "data from a binary that BOLT rewrote follows other data");
            parser->is_from_bolted_binary = true;
        } else if (line.size && line.data[0] != '#') {
            break;
        }
        parser->next = (const char *)rawmemchr(parser->next, '\n') + 1;
        parser->line++;
    }
    return NULL;
}

struct pk_error *pk_fdata_parser_skip(struct pk_fdata_parser *parser) {
    return skip_to_record(parser, false);
}

static struct pk_error *cut_last_line(struct pk_lines lines) {
    for (struct pk_str line; pk_lines_next(&lines, &line);)
        ;
    return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lines),
                        "its writer may have been killed: delete the line, or if it is whole add "
                        "a newline",
                        "the last line has no line ending, so it may be cut short");
}

struct pk_error *pk_fdata_parser_init(struct pk_fdata_parser *parser, const char *path,
                                      struct pk_bytes bytes) {
    *parser = (struct pk_fdata_parser){.path = path};
    struct pk_lines lines;
    PK_TRY(pk_lines_init(&lines, path, bytes));
    struct pk_str text = lines.rest;
    while (text.size && pk_is_blank(text.data[text.size - 1]))
        text.size--;
    if (!text.size)
        return NULL;
    if (text.data[text.size - 1] != '\n')
        return cut_last_line(lines);
    parser->next = text.data;
    parser->end = text.data + text.size;
    return skip_to_record(parser, true);
}

/* Whether any byte of `word` is a backslash, a space or a control character. */
static bool has_special_byte(uint64_t word) {
    const uint64_t ones = UINT64_MAX / 255;
    const uint64_t unlike_backslash = word ^ (ones * '\\');
    return (((word - ones * (' ' + 1)) & ~word) | ((unlike_backslash - ones) & ~unlike_backslash)) &
           ones * 0x80;
}

static struct pk_error *unescape(struct pk_fdata_name *name) {
    name->unescaped.count = 0;
    PK_TRY(pk_vector_reserve(&name->unescaped, name->spelled.size));
    for (size_t i = 0; i < name->spelled.size; i++) {
        if (name->spelled.data[i] == '\\' && i + 1 < name->spelled.size)
            i++;
        name->unescaped.items[name->unescaped.count++] = name->spelled.data[i];
    }
    name->text = (struct pk_str){name->unescaped.items, name->unescaped.count};
    return NULL;
}

static struct pk_error *scan_name(const char *start, const char *end, struct pk_fdata_name *name) {
    const char *at = start;
    while (end - at > 8 && !has_special_byte(pk_load_le64((const uint8_t *)at)))
        at += 8;
    bool has_escapes = false;
    for (; !ends_field(*at); at++) {
        if (*at == '\\' && at[1] != '\n' && at[1] != '\r') {
            has_escapes = true;
            at++;
        }
    }
    name->text = name->spelled = (struct pk_str){start, (size_t)(at - start)};
    return has_escapes ? unescape(name) : NULL;
}

static bool repeats(struct pk_str name, const char *at, const char *end) {
    return name.size && name.size < (size_t)(end - at) && at[name.size] == ' ' &&
           memcmp(at, name.data, name.size) == 0;
}

/* These move `*at` past a field and the blanks after it. */

static inline bool take_number(const char **at, unsigned base, uint64_t *value) {
    const char *const start = *at;
    const char *next = start;
    uint64_t sum = 0;
    for (;; next++) {
        unsigned digit = (unsigned)(unsigned char)*next - '0';
        if (digit > 9) {
            digit = ((unsigned char)*next | 0x20U) - 'a';
            if (base == 10 || digit > 5)
                break;
            digit += 10;
        }
        sum = (sum * base) + digit;
    }
    if (next == start || !ends_field(*next))
        return false;
    *at = pk_skip_blanks(next);
    *value = sum;
    const size_t size = (size_t)(next - start);
    return PK_LIKELY(size <= 16) || pk_parse_digits((struct pk_str){start, size}, base, value);
}

static inline bool take_kind(const char **at, bool *is_load, bool *is_symbol) {
    const unsigned kind = (unsigned)(unsigned char)**at - '0';
    if (kind > 5 || !pk_is_blank((*at)[1]))
        return false;
    *at = pk_skip_blanks(*at + 2);
    *is_load = kind >= 3;
    *is_symbol = kind % 3 != 0;
    return true;
}

static size_t count_fields(struct pk_str line) {
    size_t count = 0;
    for (struct pk_str word; (word = pk_str_take_word(&line)).size;)
        count += word.data[word.size - 1] != '\\';
    return count;
}

/* The current line breaks the format at the field that `expected` describes. */
static struct pk_error *bad_line(const struct pk_fdata_parser *parser, const char *expected) {
    enum { SAMPLE_FIELDS = 4, BRANCH_FIELDS = 8 };
    const struct pk_str line = line_at(parser, parser->next);
    const bool is_code = line.size > 1 && line.data[0] >= '0' && line.data[0] <= '2';
    if (is_code && parser->has_plain_samples && count_fields(line) == BRANCH_FIELDS)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, here(parser), "keep the two in separate files",
                            "branch data among plain samples");
    if (is_code && !parser->has_plain_samples && count_fields(line) == SAMPLE_FIELDS)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, here(parser),
                            "plain samples belong in a file of their own that starts with no_lbr",
                            "a plain sample, or a cut line, among branch data");
    return pk_error_new(PK_ERROR_MALFORMED, here(parser), REGENERATE, "expected %s", expected);
}

static struct pk_error *parse_source(struct pk_fdata_parser *parser, const char **at) {
    struct pk_fdata_place *const from = &parser->record.from;
    if (!take_kind(at, &parser->is_load, &from->is_symbol))
        return bad_line(parser, "a digit from 0 to 5, to start the line");
    parser->starts_function = !repeats(parser->from.spelled, *at, parser->end);
    if (parser->starts_function)
        PK_TRY(scan_name(*at, parser->end, &parser->from));
    *at = pk_skip_blanks(*at + parser->from.spelled.size);
    if (!take_number(at, 16, &from->offset))
        return bad_line(parser, "a name and a hexadecimal offset");
    return NULL;
}

static struct pk_error *parse_target(struct pk_fdata_parser *parser, const char **at) {
    struct pk_fdata_place *const to = &parser->record.to;
    bool is_load;
    if (!take_kind(at, &is_load, &to->is_symbol) || is_load != parser->is_load)
        return bad_line(parser, parser->is_load ? "3, 4 or 5 before the name of the data"
                                                : "0, 1 or 2 before the name of the target");
    parser->stays_in_function = repeats(parser->from.spelled, *at, parser->end);
    if (!parser->stays_in_function)
        PK_TRY(scan_name(*at, parser->end, &parser->to));
    *at =
        pk_skip_blanks(*at + (parser->stays_in_function ? parser->from : parser->to).spelled.size);
    if (!take_number(at, 16, &to->offset))
        return bad_line(parser, "the target's name and hexadecimal offset");
    return NULL;
}

struct pk_error *pk_fdata_parser_next(struct pk_fdata_parser *parser) {
    struct pk_fdata_record *const record = &parser->record;
    const char *at = pk_skip_blanks(parser->next);
    parser->line++;
    PK_TRY(parse_source(parser, &at));
    record->mispredicted = 0;
    if (parser->has_plain_samples && !parser->is_load) {
        record->to = record->from;
        parser->stays_in_function = true;
    } else {
        PK_TRY(parse_target(parser, &at));
        if (!parser->is_load && !take_number(&at, 10, &record->mispredicted))
            return bad_line(parser, "a decimal count of mispredictions, below 2^64");
    }
    if (!take_number(&at, 10, &record->count))
        return bad_line(parser, "a decimal count, below 2^64");
    while (*at == '\r')
        at++;
    if (*at != '\n')
        return bad_line(parser, "the line to end after the count");
    parser->next = at + 1;
    return pk_fdata_parser_skip(parser);
}

void pk_fdata_parser_deinit(struct pk_fdata_parser *parser) {
    pk_vector_deinit(&parser->from.unescaped);
    pk_vector_deinit(&parser->to.unescaped);
}

struct pk_error *pk_fdata_add_events(struct pk_fdata *profile, struct pk_str events) {
    uint32_t number;
    for (struct pk_str event; (event = pk_str_take_word(&events)).size;)
        PK_TRY(pk_intern(&profile->events, event, &number));
    return NULL;
}

struct pk_error *pk_fdata_read(struct pk_fdata *profile, const char *path, struct pk_bytes bytes) {
    PK_CLEANUP(pk_fdata_parser_deinit) struct pk_fdata_parser parser = {0};
    PK_TRY(pk_fdata_parser_init(&parser, path, bytes));
    profile->has_plain_samples = parser.has_plain_samples;
    profile->is_from_bolted_binary = parser.is_from_bolted_binary;
    PK_TRY(pk_fdata_add_events(profile, parser.events));
    while (!pk_fdata_parser_is_done(&parser)) {
        PK_TRY(pk_fdata_parser_next(&parser));
        PK_TRY(pk_fdata_parser_intern(&parser, profile));
        PK_TRY(pk_fdata_add(parser.is_load ? &profile->loads : &profile->code, &parser.record));
    }
    return NULL;
}

static struct pk_error *read_file(const char *path, struct pk_bytes bytes,
                                  const struct pk_reporter *reporter,
                                  struct pk_bolt_profile *profile) {
    (void)reporter;
    return pk_fdata_read(&profile->fdata, path, bytes);
}

/* A marker, or KIND SYMBOL OFFSET and more. */
static enum pk_likeness sniff(const struct pk_glance *glance) {
    if (!glance->is_plain)
        return PK_UNLIKE;
    struct pk_str line = glance->line;
    const struct pk_str first = pk_str_take_word(&line);
    const bool is_marker = pk_str_is(first, "boltedcollection") || pk_str_is(first, "no_lbr");
    const bool is_record = first.size == 1 && pk_str_is_digits(first) &&
                           pk_str_take_word(&line).size > 0 && pk_str_take_word(&line).size > 0;
    return is_marker || is_record ? PK_LIKE_BY_MARK : PK_UNLIKE;
}

const struct pk_bolt_format pk_fdata_format = {
    {&pk_bolt_kind, "a BOLT fdata profile", .sniff = sniff, .use = "llvm-bolt reads it with -data"},
    read_file};
