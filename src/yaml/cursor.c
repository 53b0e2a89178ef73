#include "yaml/cursor.h"

#include <inttypes.h>

#include "base/newlines.h"
#include "base/number.h"

void pk_yaml_keep_error(struct pk_yaml_cursor *cursor, struct pk_error *error) {
    if (cursor->error)
        pk_error_free(error);
    else
        cursor->error = error;
}

void pk_yaml_fail(struct pk_yaml_cursor *cursor, uint32_t line, const char *format, ...) {
    if (cursor->error)
        return;
    va_list args;
    va_start(args, format);
    cursor->error = pk_error_newv(PK_ERROR_MALFORMED, pk_at_line(cursor->path, line),
                                  cursor->remedies->damage, format, args);
    va_end(args);
}

static void fail_as_parser_says(struct pk_yaml_cursor *cursor) {
    const yaml_parser_t *const parser = &cursor->parser;
    if (parser->error == YAML_MEMORY_ERROR) {
        pk_yaml_keep_error(cursor, pk_error_no_memory());
        return;
    }
    size_t line = parser->problem_mark.line + 1;
    /* For bad characters, libyaml gives only an offset. */
    const struct pk_str text = cursor->part.body;
    if (parser->error == YAML_READER_ERROR)
        line += pk_count_newlines(
            (struct pk_str){text.data, pk_min(parser->problem_offset, text.size)});
    pk_yaml_fail(cursor, (uint32_t)line, "invalid YAML: %s", parser->problem);
}

/* The type of the next event, which stays the next. */
static yaml_event_type_t peek(struct pk_yaml_cursor *cursor) {
    if (cursor->is_consumed && !cursor->error) {
        yaml_event_delete(&cursor->event);
        if (!yaml_parser_parse(&cursor->parser, &cursor->event))
            fail_as_parser_says(cursor);
        cursor->is_consumed = false;
    }
    return cursor->error ? YAML_NO_EVENT : cursor->event.type;
}

static bool accept(struct pk_yaml_cursor *cursor, yaml_event_type_t type) {
    cursor->is_consumed = peek(cursor) == type;
    return cursor->is_consumed;
}

static bool expect(struct pk_yaml_cursor *cursor, yaml_event_type_t type, const char *what) {
    if (!accept(cursor, type))
        pk_yaml_fail(cursor, pk_yaml_line(cursor), "expected %s", what);
    return !cursor->error;
}

static int give_text(void *context, uint8_t *buffer, size_t room, size_t *given) {
    struct pk_yaml_cursor *const cursor = context;
    struct pk_str *const unread = &cursor->unread[cursor->unread[0].size == 0];
    *given = pk_min(room, unread->size);
    if (*given)
        memcpy(buffer, unread->data, *given);
    *unread = pk_str_skip(*unread, *given);
    return true;
}

void pk_yaml_cursor_init(struct pk_yaml_cursor *cursor, const char *path, struct pk_yaml_part part,
                         const struct pk_yaml_remedies *remedies) {
    *cursor = (struct pk_yaml_cursor){.is_consumed = true,
                                      .path = path,
                                      .part = part,
                                      .unread = {part.head, part.body},
                                      .remedies = remedies};
    if (!yaml_parser_initialize(&cursor->parser)) {
        cursor->error = pk_error_no_memory();
        return;
    }
    yaml_parser_set_input(&cursor->parser, give_text, cursor);
    expect(cursor, YAML_STREAM_START_EVENT, "YAML");
    expect(cursor, YAML_DOCUMENT_START_EVENT, "a YAML document");
}

void pk_yaml_skip_empty_documents(struct pk_yaml_cursor *cursor) {
    while (peek(cursor) == YAML_SCALAR_EVENT && !cursor->event.data.scalar.length) {
        cursor->is_consumed = true;
        expect(cursor, YAML_DOCUMENT_END_EVENT, "the end of a document");
        expect(cursor, YAML_DOCUMENT_START_EVENT, "a YAML document");
    }
}

static void check_cut(struct pk_yaml_cursor *cursor, size_t line) {
    if (cursor->event.start_mark.line != line)
        pk_yaml_fail(cursor, pk_yaml_line(cursor), "the list cannot be cut here");
}

static void check_end_of_part(struct pk_yaml_cursor *cursor) {
    if (cursor->part.is_continued)
        check_cut(cursor, cursor->part.head_lines + cursor->part.body_lines);
}

bool pk_yaml_cursor_finish(struct pk_yaml_cursor *cursor) {
    const bool is_marked = expect(cursor, YAML_DOCUMENT_END_EVENT, "the end of the profile") &&
                           !cursor->event.data.document_end.implicit;
    if (!accept(cursor, YAML_STREAM_END_EVENT))
        pk_yaml_keep_error(cursor, pk_error_new(PK_ERROR_MALFORMED,
                                                pk_at_line(cursor->path, pk_yaml_line(cursor)),
                                                "merge the files instead of joining them",
                                                "a second YAML document follows the profile"));
    /* YAML has rare line endings, which the cutting did not count. */
    check_end_of_part(cursor);
    return is_marked;
}

void pk_yaml_cursor_deinit(struct pk_yaml_cursor *cursor) {
    yaml_event_delete(&cursor->event);
    yaml_parser_delete(&cursor->parser);
    pk_error_free(cursor->error);
}

static struct pk_str take_scalar(struct pk_yaml_cursor *cursor, const char *what) {
    if (!expect(cursor, YAML_SCALAR_EVENT, what))
        return pk_str_of("");
    return (struct pk_str){(const char *)cursor->event.data.scalar.value,
                           cursor->event.data.scalar.length};
}

/* The number of `text` among the null-ended `words`, or of their end. */
static unsigned find_word(struct pk_str text, const char *const *words) {
    unsigned i = 0;
    while (words[i] && (words[i][0] != text.data[0] || !pk_str_is(text, words[i])))
        i++;
    return i;
}

struct pk_yaml_mapping pk_yaml_mapping(struct pk_yaml_cursor *cursor,
                                       const struct pk_yaml_shape *shape) {
    expect(cursor, YAML_MAPPING_START_EVENT, shape->what);
    return (struct pk_yaml_mapping){cursor, shape, pk_yaml_line(cursor)};
}

bool pk_yaml_next_key(struct pk_yaml_mapping *mapping) {
    struct pk_yaml_cursor *const cursor = mapping->cursor;
    const struct pk_yaml_shape *const shape = mapping->shape;
    if (accept(cursor, YAML_MAPPING_END_EVENT)) {
        for (unsigned key = 0; key < shape->required; key++)
            if (!pk_yaml_has_key(mapping, key))
                pk_yaml_fail(cursor, mapping->line, "%s lacks the key '%s'", shape->what,
                             shape->keys[key]);
        return false;
    }
    const struct pk_str key = take_scalar(cursor, "a key");
    mapping->key = find_word(key, shape->keys);
    if (!shape->keys[mapping->key])
        pk_yaml_keep_error(cursor,
                           pk_error_new(PK_ERROR_UNSUPPORTED,
                                        pk_at_line(cursor->path, pk_yaml_line(cursor)),
                                        cursor->remedies->unknown_key, "unknown key '%.*s' in %s",
                                        PK_STR_ARG(key), shape->what));
    else if (pk_yaml_has_key(mapping, mapping->key))
        pk_yaml_fail(cursor, pk_yaml_line(cursor), "the key '%.*s' is repeated", PK_STR_ARG(key));
    mapping->seen |= 1U << mapping->key;
    return !cursor->error;
}

bool pk_yaml_list(struct pk_yaml_cursor *cursor) {
    if (peek(cursor) == YAML_SCALAR_EVENT && !cursor->event.data.scalar.length) {
        cursor->is_consumed = true;
        return false;
    }
    return expect(cursor, YAML_SEQUENCE_START_EVENT, "a list");
}

bool pk_yaml_next_item(struct pk_yaml_cursor *cursor) {
    return !accept(cursor, YAML_SEQUENCE_END_EVENT) && !cursor->error;
}

bool pk_yaml_cut_list(struct pk_yaml_cursor *cursor) {
    const bool is_list = pk_yaml_list(cursor);
    if (cursor->part.head.size)
        check_cut(cursor, is_list ? cursor->part.head_lines : SIZE_MAX);
    return is_list;
}

/* A block list has no closing mark, so it ends where the next thing starts. */
void pk_yaml_leave_cut_list(struct pk_yaml_cursor *cursor) { check_end_of_part(cursor); }

struct pk_str pk_yaml_text(struct pk_yaml_cursor *cursor) { return take_scalar(cursor, "text"); }

static uint64_t take_number(struct pk_yaml_cursor *cursor, uint64_t most) {
    const struct pk_str text = take_scalar(cursor, "a number");
    uint64_t value;
    if (pk_parse_literal(text, &value) && value <= most)
        return value;
    pk_yaml_fail(cursor, pk_yaml_line(cursor), "expected a number up to %" PRIu64 ", not '%.*s'",
                 most, PK_STR_ARG(text));
    return 0;
}

uint64_t pk_yaml_u64(struct pk_yaml_cursor *cursor) { return take_number(cursor, UINT64_MAX); }

uint32_t pk_yaml_u32(struct pk_yaml_cursor *cursor) {
    return (uint32_t)take_number(cursor, UINT32_MAX);
}

unsigned pk_yaml_choice(struct pk_yaml_cursor *cursor, const char *const *choices) {
    const struct pk_str text = pk_yaml_text(cursor);
    const unsigned choice = find_word(text, choices);
    if (choices[choice])
        return choice;
    pk_yaml_fail(cursor, pk_yaml_line(cursor), "expected a word such as %s or %s, not '%.*s'",
                 choices[0], choices[1], PK_STR_ARG(text));
    return 0;
}

bool pk_yaml_bool(struct pk_yaml_cursor *cursor) {
    static const char *const words[] = {"false", "true", "False", "True", "FALSE", "TRUE", NULL};
    return pk_yaml_choice(cursor, words) % 2;
}
