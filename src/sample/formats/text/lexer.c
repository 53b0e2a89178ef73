#include "sample/formats/text/lexer.h"

#include "sample/write.h"

enum { TOKENS_AT_A_TIME = 512 };

static inline struct pk_error *emit(struct pk_text_lexer *lexer, enum pk_text_token_kind kind,
                                    uint64_t site, uint64_t count) {
    return pk_vector_push(&lexer->tokens, (struct pk_text_token){site, count, lexer->lines.number,
                                                                 lexer->indent, kind});
}

static struct pk_error *emit_named(struct pk_text_lexer *lexer, enum pk_text_token_kind kind,
                                   uint64_t site, struct pk_str name, uint64_t count) {
    PK_TRY(pk_vector_push(&lexer->names, name));
    return emit(lexer, kind, site, count);
}

static struct pk_error *expected(const struct pk_text_lexer *lexer, const char *form) {
    return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lexer->lines),
                        "correct the line, or generate the profile again",
                        "expected '%s', found '%.*s'", form, PK_STR_ARG(lexer->line));
}

static bool take_char(struct pk_str *rest, char c) {
    if (!rest->size || rest->data[0] != c)
        return false;
    *rest = pk_str_skip(*rest, 1);
    return true;
}

static inline bool take_number(struct pk_str *rest, uint64_t *value) {
    enum { DIGITS_THAT_ALWAYS_FIT = 19 };
    size_t size = 0;
    *value = 0;
    for (; size < rest->size && pk_is_digit(rest->data[size]); size++)
        *value = (*value * 10) + (uint64_t)(rest->data[size] - '0');
    if (size > DIGITS_THAT_ALWAYS_FIT &&
        !pk_parse_decimal((struct pk_str){rest->data, size}, value))
        return false;
    *rest = pk_str_skip(*rest, size);
    return size > 0;
}

/* Takes a number that is a whole word, and the blanks after it. Otherwise takes nothing. */
static inline bool take_count(struct pk_str *rest, uint64_t *count) {
    struct pk_str after = *rest;
    if (!take_number(&after, count) || (after.size && !pk_is_blank(after.data[0])))
        return false;
    *rest = pk_str_trim(after);
    return true;
}

static inline bool take_site(struct pk_str *rest, uint64_t *site) {
    uint64_t line, discriminator = 0;
    if (!take_number(rest, &line) || (take_char(rest, '.') && !take_number(rest, &discriminator)))
        return false;
    *site = pk_site((uint32_t)line, (uint32_t)discriminator);
    return line <= PK_SAMPLE_LARGEST_LINE && discriminator <= UINT32_MAX;
}

static struct pk_error *bad_site(const struct pk_text_lexer *lexer) {
    return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lexer->lines),
                        "a line offset runs from 0 to 65535, and a discriminator has 32 bits",
                        "expected 'LINE[.DISCRIMINATOR]', found '%.*s'", PK_STR_ARG(lexer->line));
}

/* Removes ":NUMBER" from the end. */
static bool take_last_count(struct pk_str *rest, uint64_t *count) {
    struct pk_str digits;
    return pk_str_split_last(*rest, ':', rest, &digits) && pk_parse_decimal(digits, count);
}

/* Removes what comes before the next " @ ". Returns whether there was one. */
static bool take_frame(struct pk_str *rest, struct pk_str *frame) {
    for (struct pk_str before, after = *rest; pk_str_split(after, '@', &before, &after);) {
        if (before.size && before.data[before.size - 1] == ' ' && take_char(&after, ' ')) {
            *frame = (struct pk_str){rest->data, rest->size - after.size - strlen(" @ ")};
            *rest = after;
            return true;
        }
    }
    *frame = *rest;
    return false;
}

static struct pk_error *lex_context(struct pk_text_lexer *lexer, struct pk_str rest) {
    enum pk_text_token_kind kind = PK_TEXT_FUNCTION;
    uint64_t site = 0;
    for (bool has_more = true; has_more; kind = PK_TEXT_FRAME) {
        struct pk_str frame, name, tail;
        has_more = take_frame(&rest, &frame);
        uint64_t next_site = 0;
        if (!pk_str_split_last(frame, ':', &name, &tail) || !tail.size ||
            (!pk_is_digit(tail.data[0]) && tail.data[0] != '-'))
            name = frame;
        else if (!take_site(&tail, &next_site) || tail.size)
            return bad_site(lexer);
        PK_TRY(emit_named(lexer, kind, site, name, 1));
        site = next_site;
    }
    return NULL;
}

static struct pk_error *lex_function(struct pk_text_lexer *lexer, struct pk_str name) {
    uint64_t total, head;
    if (!take_last_count(&name, &head) || !take_last_count(&name, &total))
        return expected(lexer, "NAME:TOTAL:HEAD");
    if (name.size > 2 && name.data[0] == '[' && name.data[name.size - 1] == ']')
        PK_TRY(lex_context(lexer, (struct pk_str){name.data + 1, name.size - 2}));
    else
        PK_TRY(emit_named(lexer, PK_TEXT_FUNCTION, 0, name, 0));
    PK_TRY(emit(lexer, PK_TEXT_TOTAL, 0, total));
    return emit(lexer, PK_TEXT_HEAD, 0, head);
}

static struct pk_error *lex_named_counts(struct pk_text_lexer *lexer, enum pk_text_token_kind kind,
                                         uint64_t site, struct pk_str rest) {
    while (rest.size) {
        struct pk_str name = {rest.data, 0}, part;
        uint64_t count;
        do {
            if (!pk_str_split(rest, ':', &part, &rest))
                return expected(lexer, kind == PK_TEXT_CALL ? "SITE: COUNT [CALLEE:COUNT ...]"
                                                            : "SITE: vtables NAME:COUNT ...");
            name.size = (size_t)(part.data - name.data) + part.size;
        } while (!take_count(&rest, &count));
        PK_TRY(emit_named(lexer, kind, site, name, count));
    }
    return NULL;
}

/* An inlined name may be an MD5 in decimal, but what else starts as a number is a bad count. */
static bool is_bad_count(struct pk_str name) {
    const bool has_sign = take_char(&name, '-') || take_char(&name, '+');
    return name.size && pk_is_digit(name.data[0]) &&
           (has_sign || !pk_parse_decimal(name, &(uint64_t){0}));
}

static struct pk_error *lex_record(struct pk_text_lexer *lexer, struct pk_str rest) {
    uint64_t site, count;
    if (!take_site(&rest, &site) || !take_char(&rest, ':'))
        return bad_site(lexer);
    rest = pk_str_trim(rest);
    if (take_count(&rest, &count)) {
        PK_TRY(emit(lexer, PK_TEXT_LINE, site, count));
        return lex_named_counts(lexer, PK_TEXT_CALL, site, rest);
    }
    if (pk_str_starts_with(rest, "vtables "))
        return lex_named_counts(lexer, PK_TEXT_VTABLE, site,
                                pk_str_trim(pk_str_skip(rest, strlen("vtables"))));
    if (!take_last_count(&rest, &count) || is_bad_count(rest))
        return expected(lexer, "SITE: COUNT [CALLEE:COUNT ...]' or 'SITE: NAME:TOTAL");
    return emit_named(lexer, PK_TEXT_INLINEE, site, rest, count);
}

static struct pk_error *lex_metadata(struct pk_text_lexer *lexer, struct pk_str rest) {
    if (pk_str_is(rest, "!Flat"))
        return NULL;
    struct pk_str key;
    uint64_t value;
    if (pk_str_split(rest, ':', &key, &rest) && pk_parse_decimal(pk_str_trim(rest), &value)) {
        if (pk_str_is(key, "!CFGChecksum"))
            return emit(lexer, PK_TEXT_CHECKSUM, 0, value);
        if (pk_str_is(key, "!Attributes") && value <= UINT32_MAX)
            return emit(lexer, PK_TEXT_ATTRIBUTES, 0, value);
    }
    return expected(lexer, "!CFGChecksum: NUMBER', '!Attributes: NUMBER' or '!Flat");
}

static struct pk_error *lex_line(struct pk_text_lexer *lexer) {
    /* Files that were joined with `cat` have their byte order marks inside. */
    if (pk_str_starts_with(lexer->line, "\xef\xbb\xbf"))
        lexer->line = pk_str_skip(lexer->line, 3);
    size_t indent = 0;
    while (indent < lexer->line.size && lexer->line.data[indent] == ' ')
        indent++;
    lexer->indent = (uint32_t)pk_min(indent, UINT32_MAX);
    const struct pk_str content = pk_str_trim(pk_str_skip(lexer->line, indent));
    if (!content.size)
        return NULL;
    if (content.data[0] == '#')
        return pk_str_is(content, PK_SAMPLE_FS_COMMENT) ? emit(lexer, PK_TEXT_FS_MARK, 0, 0) : NULL;
    if (lexer->line.data[indent] == '\t')
        return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&lexer->lines),
                            "indent by one space for each level", "the line is indented by a tab");
    if (!indent)
        return lex_function(lexer, content);
    return content.data[0] == '!' ? lex_metadata(lexer, content) : lex_record(lexer, content);
}

struct pk_error *pk_text_lexer_advance(struct pk_text_lexer *lexer) {
    lexer->tokens.count = lexer->names.count = 0;
    while (lexer->tokens.count < TOKENS_AT_A_TIME && pk_lines_next(&lexer->lines, &lexer->line))
        PK_TRY(lex_line(lexer));
    return NULL;
}

void pk_text_lexer_deinit(struct pk_text_lexer *lexer) {
    pk_vector_deinit(&lexer->tokens);
    pk_vector_deinit(&lexer->names);
}
