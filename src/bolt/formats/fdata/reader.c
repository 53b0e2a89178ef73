#include "bolt/formats/fdata/reader.h"

#include "base/lines.h"
#include "base/newlines.h"
#include "base/number.h"
#include "bolt/formats/formats.h"

#define REGENERATE "restore the file, or collect the profile again"

struct pk_place pk_fdata_line_at(const struct pk_fdata_parser *parser, size_t offset) {
    return pk_at_line(parser->path,
                      1 + pk_count_newlines((struct pk_str){parser->text.data, offset}));
}

static struct pk_place here(const struct pk_fdata_parser *parser) {
    return pk_fdata_line_at(parser, pk_fdata_parser_offset(parser));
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
        if (is_sample_marker(line)) {
            if (!is_at_top && !parser->has_plain_samples)
                return pk_error_new(PK_ERROR_INCOMPATIBLE, here(parser),
                                    "keep the two in separate files",
                                    "plain samples follow branch data");
            pk_str_take_word(&line);
            if (!pk_fdata_can_name_events(line))
                return pk_fdata_error_events(here(parser));
            if (!is_at_top && !pk_str_equal(line, parser->events))
                return pk_error_new(PK_ERROR_INCOMPATIBLE, here(parser),
                                    "merge the files instead of joining them",
                                    "samples of another event follow");
            parser->has_plain_samples = true;
            parser->events = line;
        } else if (is_bolted_marker(line)) {
            if (!is_at_top && !parser->is_from_bolted_binary)
                return pk_error_new(PK_ERROR_INCOMPATIBLE, here(parser),
                                    "keep the two in separate files",
                                    "data from a binary that BOLT rewrote follows other data");
            parser->is_from_bolted_binary = true;
        } else if (line.size && line.data[0] != '#') {
            break;
        }
        parser->next = (const char *)rawmemchr(parser->next, '\n') + 1;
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
    parser->text = text;
    parser->end_offset = text.size;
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

struct pk_error *pk_fdata_intern(struct pk_fdata *profile, struct pk_fdata_name name,
                                 uint32_t *number) {
    if (PK_LIKELY(!name.has_escapes))
        return pk_intern(&profile->names, name.text, number);
    PK_AUTO_FREE char *plain = NULL;
    PK_TRY(pk_allocate(&plain, name.text.size));
    size_t size = 0;
    for (size_t i = 0; i < name.text.size; i++) {
        if (name.text.data[i] == '\\' && i + 1 < name.text.size)
            i++;
        plain[size++] = name.text.data[i];
    }
    return pk_intern(&profile->names, (struct pk_str){plain, size}, number);
}

static struct pk_fdata_name scan_name(const char *start, const char *end) {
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
    return (struct pk_fdata_name){{start, (size_t)(at - start)}, has_escapes};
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

static struct pk_error *parse_source(struct pk_fdata_parser *parser, const char **at,
                                     struct pk_fdata_entry *entry) {
    struct pk_fdata_place *const from = &entry->record.from;
    if (!take_kind(at, &entry->is_load, &from->is_symbol))
        return bad_line(parser, "a digit from 0 to 5, to start the line");
    entry->starts_function = !repeats(parser->last_source.text, *at, parser->end);
    if (entry->starts_function)
        parser->last_source = scan_name(*at, parser->end);
    entry->from = parser->last_source;
    *at = pk_skip_blanks(*at + entry->from.text.size);
    if (!take_number(at, 16, &from->offset))
        return bad_line(parser, "a name and a hexadecimal offset");
    return NULL;
}

static struct pk_error *parse_target(const struct pk_fdata_parser *parser, const char **at,
                                     struct pk_fdata_entry *entry) {
    struct pk_fdata_place *const to = &entry->record.to;
    bool is_load;
    if (!take_kind(at, &is_load, &to->is_symbol) || is_load != entry->is_load)
        return bad_line(parser, entry->is_load ? "3, 4 or 5 before the name of the data"
                                               : "0, 1 or 2 before the name of the target");
    entry->stays_in_function = repeats(entry->from.text, *at, parser->end);
    if (!entry->stays_in_function)
        entry->to = scan_name(*at, parser->end);
    *at = pk_skip_blanks(*at + (entry->stays_in_function ? entry->from : entry->to).text.size);
    if (!take_number(at, 16, &to->offset))
        return bad_line(parser, "the target's name and hexadecimal offset");
    return NULL;
}

struct pk_error *pk_fdata_parser_next(struct pk_fdata_parser *parser,
                                      struct pk_fdata_entry *entry) {
    struct pk_fdata_record *const record = &entry->record;
    const char *at = pk_skip_blanks(parser->next);
    *record = (struct pk_fdata_record){0};
    PK_TRY(parse_source(parser, &at, entry));
    if (parser->has_plain_samples && !entry->is_load) {
        record->to = record->from;
        entry->stays_in_function = true;
    } else {
        PK_TRY(parse_target(parser, &at, entry));
        if (!entry->is_load && !take_number(&at, 10, &record->mispredicted))
            return bad_line(parser, "a decimal count of mispredictions, below 2^64");
    }
    if (!take_number(&at, 10, &record->count))
        return bad_line(parser, "a decimal count, below 2^64");
    while (*at == '\r')
        at++;
    if (*at != '\n')
        return bad_line(parser, "the line to end after the count");
    parser->next = at + 1;
    return NULL;
}

struct pk_error *pk_fdata_add_events(struct pk_fdata *profile, struct pk_str events) {
    uint32_t number;
    for (struct pk_str event; (event = pk_str_take_word(&events)).size;)
        PK_TRY(pk_intern(&profile->events, event, &number));
    return NULL;
}

struct pk_error *pk_fdata_read(struct pk_fdata *profile, const char *path, struct pk_bytes bytes) {
    struct pk_fdata_parser parser;
    PK_TRY(pk_fdata_parser_init(&parser, path, bytes));
    profile->has_plain_samples = parser.has_plain_samples;
    profile->is_from_bolted_binary = parser.is_from_bolted_binary;
    PK_TRY(pk_fdata_add_events(profile, parser.events));
    for (struct pk_fdata_entry entry = {0}; !pk_fdata_parser_is_done(&parser);) {
        const uint32_t last_source = entry.record.from.name;
        PK_TRY(pk_fdata_parser_next(&parser, &entry));
        PK_TRY(pk_fdata_intern_names(profile, &entry, last_source));
        PK_TRY(pk_fdata_add(entry.is_load ? &profile->loads : &profile->code, &entry.record));
        PK_TRY(pk_fdata_parser_skip(&parser));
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
