/*
 * The text encoding. Each level of inlining is indented by one more space.
 *
 *     NAME:TOTAL:HEAD                    or, for a context, [NAME:SITE @ NAME]:TOTAL:HEAD
 *      SITE: COUNT [CALLEE:COUNT ...]    where SITE is LINE or LINE.DISCRIMINATOR
 *      SITE: vtables VTABLE:COUNT ...
 *      SITE: INLINED_NAME:TOTAL
 *       ...
 *      !CFGChecksum: NUMBER
 *      !Attributes: NUMBER
 *
 * Names are not quoted, and demangled ones hold blanks and colons. So a name ends only at a colon
 * that a whole number follows.
 */
#include <inttypes.h>

#include "base/lines.h"
#include "sample/decoders.h"
#include "sample/write.h"

enum { RELEASE_INTERVAL = 2 << 20 };

struct parser {
    struct pk_sample_decoder *decoder;
    struct pk_sample *profile;
    struct pk_lines lines;
    struct pk_str line;
    uint32_t node; /* The innermost open instance. */
    size_t depth;  /* The indentation of its lines. Zero before the first function. */
};

static struct pk_error *expected(const struct parser *parser, const char *form) {
    return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&parser->lines),
                        "correct the line, or generate the profile again",
                        "expected '%s', found '%.*s'", form, PK_STR_ARG(parser->line));
}

static bool take_char(struct pk_str *rest, char c) {
    if (!rest->size || rest->data[0] != c)
        return false;
    *rest = pk_str_skip(*rest, 1);
    return true;
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static inline bool take_number(struct pk_str *rest, uint64_t *value) {
    enum { DIGITS_THAT_ALWAYS_FIT = 19 };
    size_t size = 0;
    *value = 0;
    for (; size < rest->size && is_digit(rest->data[size]); size++)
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

static struct pk_error *bad_site(const struct parser *parser) {
    return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&parser->lines),
                        "a line offset runs from 0 to 65535, and a discriminator has 32 bits",
                        "expected 'LINE[.DISCRIMINATOR]', found '%.*s'", PK_STR_ARG(parser->line));
}

/* Removes ":NUMBER" from the end. */
static bool take_last_count(struct pk_str *rest, uint64_t *count) {
    struct pk_str digits;
    return pk_str_split_last(*rest, ':', rest, &digits) && pk_parse_decimal(digits, count);
}

static struct pk_error *number_name(struct parser *parser, struct pk_str text, uint32_t *name) {
    const size_t known = pk_sample_name_count(parser->profile);
    PK_TRY(pk_sample_name(parser->profile, text, name));
    if (*name == known && memchr(text.data, '\0', text.size))
        return pk_error_damaged(pk_lines_place(&parser->lines), "a name holds a null byte");
    return NULL;
}

static struct pk_error *descend(struct parser *parser, uint64_t site, struct pk_str text,
                                enum pk_sample_edge edge) {
    uint32_t name;
    PK_TRY(number_name(parser, text, &name));
    return pk_sample_decode_child(parser->decoder, pk_lines_place(&parser->lines), parser->node,
                                  site, name, edge, &parser->node);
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

static struct pk_error *parse_context(struct parser *parser, struct pk_str rest) {
    uint64_t site = 0;
    for (bool has_more = true; has_more;) {
        struct pk_str frame, name, tail;
        has_more = take_frame(&rest, &frame);
        uint64_t next_site = 0;
        if (!pk_str_split_last(frame, ':', &name, &tail) || !tail.size ||
            (!is_digit(tail.data[0]) && tail.data[0] != '-'))
            name = frame;
        else if (!take_site(&tail, &next_site) || tail.size)
            return bad_site(parser);
        PK_TRY(descend(parser, site, name, PK_SAMPLE_CALLED));
        site = next_site;
    }
    return NULL;
}

static struct pk_error *parse_function(struct parser *parser, struct pk_str name) {
    /* Files that were joined with `cat` have their byte order marks inside. */
    if (pk_str_starts_with(name, "\xef\xbb\xbf"))
        name = pk_str_skip(name, 3);
    uint64_t total, head;
    if (!take_last_count(&name, &head) || !take_last_count(&name, &total))
        return expected(parser, "NAME:TOTAL:HEAD");
    const bool is_context = name.size > 2 && name.data[0] == '[' && name.data[name.size - 1] == ']';
    if (parser->depth && is_context != parser->profile->traits.has_contexts)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_lines_place(&parser->lines),
                            "keep the two kinds in separate files",
                            "%.*s: plain functions and calling contexts are mixed",
                            PK_STR_ARG(name));
    parser->profile->traits.has_contexts = is_context;
    parser->node = PK_NONE;
    parser->depth = 1;
    PK_TRY(is_context ? parse_context(parser, (struct pk_str){name.data + 1, name.size - 2})
                      : descend(parser, 0, name, PK_SAMPLE_CALLED));
    pk_sample_add_totals(parser->profile, parser->node, total, head);
    return NULL;
}

static struct pk_error *parse_named_counts(struct parser *parser, enum pk_sample_table_kind table,
                                           uint64_t site, struct pk_str rest) {
    while (rest.size) {
        struct pk_sample_row row = {.site = site, .node = parser->node};
        struct pk_str name = {rest.data, 0}, part;
        do {
            if (!pk_str_split(rest, ':', &part, &rest))
                return expected(parser, table == PK_SAMPLE_CALLS ? "SITE: COUNT [CALLEE:COUNT ...]"
                                                                 : "SITE: vtables NAME:COUNT ...");
            name.size = (size_t)(part.data - name.data) + part.size;
        } while (!take_count(&rest, &row.count));
        PK_TRY(number_name(parser, name, &row.name));
        PK_TRY(pk_sample_add_row(parser->profile, table, row));
    }
    return NULL;
}

static struct pk_error *parse_record(struct parser *parser, struct pk_str rest) {
    uint64_t site, count;
    if (!take_site(&rest, &site) || !take_char(&rest, ':'))
        return bad_site(parser);
    site &= parser->decoder->site_mask;
    rest = pk_str_trim(rest);
    if (take_count(&rest, &count)) {
        PK_TRY(pk_sample_add_row(parser->profile, PK_SAMPLE_LINES,
                                 (struct pk_sample_row){site, count, parser->node, PK_NONE}));
        return parse_named_counts(parser, PK_SAMPLE_CALLS, site, rest);
    }
    if (pk_str_starts_with(rest, "vtables "))
        return parse_named_counts(parser, PK_SAMPLE_VTABLES, site,
                                  pk_str_trim(pk_str_skip(rest, strlen("vtables"))));
    /* An inlined name may be an MD5 in decimal. Anything else that starts so is a bad count. */
    if (!take_last_count(&rest, &count) ||
        (rest.size && (is_digit(rest.data[0]) || rest.data[0] == '-') &&
         !pk_parse_decimal(rest, &(uint64_t){0}) && !pk_str_starts_with(rest, "-[")))
        return expected(parser, "SITE: COUNT [CALLEE:COUNT ...]' or 'SITE: NAME:TOTAL");
    PK_TRY(descend(parser, site, rest, PK_SAMPLE_INLINED));
    parser->depth++;
    pk_sample_add_totals(parser->profile, parser->node, count, 0);
    return NULL;
}

static struct pk_error *set_checksum(struct parser *parser, uint64_t checksum) {
    struct pk_sample_node *const node = &parser->profile->nodes.items[parser->node];
    if (!checksum)
        return NULL;
    if (node->checksum && node->checksum != checksum)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, pk_lines_place(&parser->lines),
                            "keep the profiles of different builds in separate files",
                            "%.*s: Function hash mismatch: checksum %" PRIu64 ", but %" PRIu64
                            " earlier in the file",
                            PK_STR_ARG(pk_sample_name_text(parser->profile, node->name)), checksum,
                            node->checksum);
    node->checksum = checksum;
    parser->profile->traits.has_probes = parser->profile->traits.has_probes || parser->depth == 1;
    return NULL;
}

static struct pk_error *parse_metadata(struct parser *parser, struct pk_str rest) {
    if (pk_str_is(rest, "!Flat"))
        return NULL;
    struct pk_str key;
    uint64_t value;
    if (pk_str_split(rest, ':', &key, &rest) && pk_parse_decimal(pk_str_trim(rest), &value)) {
        if (pk_str_is(key, "!CFGChecksum"))
            return set_checksum(parser, value);
        if (pk_str_is(key, "!Attributes") && value <= UINT32_MAX) {
            parser->profile->nodes.items[parser->node].attributes = (uint32_t)value;
            if (value & PK_SAMPLE_SHOULD_BE_INLINED)
                parser->profile->traits.is_preinlined = true;
            return NULL;
        }
    }
    return expected(parser, "!CFGChecksum: NUMBER', '!Attributes: NUMBER' or '!Flat");
}

static struct pk_error *parse_line(struct parser *parser) {
    size_t indent = 0;
    while (indent < parser->line.size && parser->line.data[indent] == ' ')
        indent++;
    const struct pk_str content = pk_str_trim(pk_str_skip(parser->line, indent));
    if (!content.size)
        return NULL;
    if (content.data[0] == '#') {
        if (pk_str_is(content, PK_SAMPLE_FS_COMMENT))
            pk_sample_expect_fs_discriminators(parser->decoder);
        return NULL;
    }
    if (parser->line.data[indent] == '\t')
        return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&parser->lines),
                            "indent by one space for each level", "the line is indented by a tab");
    if (!indent)
        return parse_function(parser, content);
    if (!parser->depth)
        return pk_error_new(PK_ERROR_MALFORMED, pk_lines_place(&parser->lines),
                            "start a function's line in the first column",
                            "an indented line comes before any function");
    for (; parser->depth > indent; parser->depth--)
        parser->node = parser->profile->nodes.items[parser->node].parent;
    return content.data[0] == '!' ? parse_metadata(parser, content) : parse_record(parser, content);
}

struct pk_error *pk_sample_read_text(struct pk_sample_decoder *decoder) {
    struct parser parser = {decoder, decoder->profile};
    PK_TRY(pk_lines_init(&parser.lines, decoder->path, decoder->file->bytes));
    struct pk_bytes held = pk_str_as_bytes(parser.lines.rest);
    while (pk_lines_next(&parser.lines, &parser.line)) {
        PK_TRY(parse_line(&parser));
        if (held.size - parser.lines.rest.size > RELEASE_INTERVAL) {
            pk_file_release(decoder->file,
                            (struct pk_bytes){held.data, held.size - parser.lines.rest.size});
            held = pk_str_as_bytes(parser.lines.rest);
        }
    }
    return NULL;
}
