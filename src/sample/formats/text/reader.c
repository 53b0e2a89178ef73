/* Builds a profile from the tokens of the text encoding. */
#include <inttypes.h>

#include "sample/formats/formats.h"
#include "sample/formats/text/lexer.h"

enum { RELEASE_INTERVAL = 2 << 20, BYTES_PER_LINE = 24 };

struct builder {
    struct pk_sample_decoder *decoder;
    struct pk_sample *profile;
    uint32_t node;  /* The innermost open instance. */
    uint32_t depth; /* The indentation of its lines. Zero before the first function. */
};

static struct pk_place place_of(const struct builder *builder, const struct pk_text_token *token) {
    return pk_at_line(builder->decoder->path, token->line_number);
}

static struct pk_error *begin_function(struct builder *builder, const struct pk_text_token *token,
                                       uint32_t name) {
    const bool is_context = token->count;
    if (builder->depth && is_context != builder->profile->traits.has_contexts)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place_of(builder, token),
                            "keep the two kinds in separate files",
                            "%.*s: plain functions and calling contexts are mixed",
                            PK_STR_ARG(pk_sample_name_text(builder->profile, name)));
    builder->profile->traits.has_contexts = is_context;
    builder->depth = 1;
    return pk_sample_root(builder->profile, name, &builder->node);
}

static struct pk_error *set_checksum(struct builder *builder, const struct pk_text_token *token) {
    struct pk_sample *const profile = builder->profile;
    struct pk_sample_node *const node = &profile->nodes.items[builder->node];
    if (!token->count)
        return NULL;
    if (node->checksum && node->checksum != token->count)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, place_of(builder, token),
                            "keep the profiles of different builds in separate files",
                            "%.*s: Function hash mismatch: checksum %" PRIu64 ", but %" PRIu64
                            " earlier in the file",
                            PK_STR_ARG(pk_sample_name_text(profile, node->name)), token->count,
                            node->checksum);
    node->checksum = token->count;
    profile->traits.has_probes = profile->traits.has_probes || !node->is_inlined;
    return NULL;
}

static struct pk_error *add_to_instance(struct builder *builder, const struct pk_text_token *token,
                                        uint32_t name) {
    struct pk_sample *const profile = builder->profile;
    if (!builder->depth)
        return pk_error_new(PK_ERROR_MALFORMED, place_of(builder, token),
                            "start a function's line in the first column",
                            "an indented line comes before any function");
    for (; builder->depth > token->indent; builder->depth--)
        builder->node = profile->nodes.items[builder->node].parent;
    const struct pk_sample_row row = {token->site & builder->decoder->site_mask, token->count,
                                      builder->node, name};
    switch (token->kind) {
    case PK_TEXT_INLINEE:
        PK_TRY(pk_sample_decode_child(builder->decoder, place_of(builder, token), row.node,
                                      row.site, name, PK_SAMPLE_INLINED, &builder->node));
        builder->depth++;
        pk_sample_add_totals(profile, builder->node, token->count, 0);
        return NULL;
    case PK_TEXT_CHECKSUM:
        return set_checksum(builder, token);
    case PK_TEXT_ATTRIBUTES:
        profile->nodes.items[row.node].attributes = (uint32_t)token->count;
        if (token->count && !profile->traits.has_contexts)
            profile->traits.has_nested_attributes = true;
        if (token->count & PK_SAMPLE_SHOULD_BE_INLINED)
            profile->traits.is_preinlined = true;
        return NULL;
    case PK_TEXT_CALL:
        return pk_sample_add_row(profile, PK_SAMPLE_CALLS, row);
    case PK_TEXT_VTABLE:
        return pk_sample_add_row(profile, PK_SAMPLE_VTABLES, row);
    default:
        return pk_sample_add_row(profile, PK_SAMPLE_LINES, row);
    }
}

static struct pk_error *apply(struct builder *builder, const struct pk_text_token *token,
                              uint32_t name) {
    switch (token->kind) {
    case PK_TEXT_FUNCTION:
        return begin_function(builder, token, name);
    case PK_TEXT_FRAME:
        return pk_sample_decode_child(builder->decoder, place_of(builder, token), builder->node,
                                      token->site, name, PK_SAMPLE_CALLED, &builder->node);
    case PK_TEXT_TOTAL:
        pk_sample_add_totals(builder->profile, builder->node, token->count, 0);
        return NULL;
    case PK_TEXT_HEAD:
        pk_sample_add_totals(builder->profile, builder->node, 0, token->count);
        return NULL;
    case PK_TEXT_FS_MARK:
        pk_sample_expect_fs_discriminators(builder->decoder);
        return NULL;
    default:
        return add_to_instance(builder, token, name);
    }
}

static struct pk_error *apply_all(struct builder *builder, const struct pk_text_lexer *lexer) {
    struct pk_sample_decoder *const decoder = builder->decoder;
    const size_t known = pk_sample_name_count(builder->profile);
    decoder->names.count = 0;
    PK_TRY(pk_vector_extend(&decoder->names, lexer->names.count));
    PK_TRY(pk_sample_names(builder->profile, lexer->names.items, lexer->names.count,
                           decoder->names.items));
    for (size_t i = 0, next_name = 0; i < lexer->tokens.count; i++) {
        const struct pk_text_token *const token = &lexer->tokens.items[i];
        uint32_t name = PK_NONE;
        if (token->kind <= PK_TEXT_VTABLE) {
            const struct pk_str text = lexer->names.items[next_name];
            name = decoder->names.items[next_name++];
            if (name >= known && memchr(text.data, '\0', text.size))
                return pk_error_damaged(place_of(builder, token), "a name holds a null byte");
        }
        PK_TRY(apply(builder, token, name));
    }
    return NULL;
}

static struct pk_error *read_file(struct pk_sample_decoder *decoder) {
    struct builder builder = {decoder, decoder->profile};
    PK_CLEANUP(pk_text_lexer_deinit) struct pk_text_lexer lexer = {0};
    PK_TRY(pk_lines_init(&lexer.lines, decoder->path, decoder->file->bytes));
    struct pk_bytes held = pk_str_as_bytes(lexer.lines.rest);
    PK_TRY(pk_sample_expect_lines(decoder->profile, held.size / BYTES_PER_LINE));
    while (lexer.lines.rest.size) {
        PK_TRY(pk_text_lexer_advance(&lexer));
        PK_TRY(apply_all(&builder, &lexer));
        const size_t done = held.size - lexer.lines.rest.size;
        if (done > RELEASE_INTERVAL) {
            pk_file_release(decoder->file, (struct pk_bytes){held.data, done});
            held = pk_str_as_bytes(lexer.lines.rest);
        }
    }
    return NULL;
}

/* NAME:TOTAL:HEAD */
static enum pk_likeness sniff(const struct pk_glance *glance) {
    struct pk_str line = glance->line, total, head;
    return line.size && pk_str_split_last(line, ':', &line, &head) && pk_str_is_digits(head) &&
                   pk_str_split_last(line, ':', &line, &total) && pk_str_is_digits(total)
               ? PK_LIKE_BY_SHAPE
               : PK_UNLIKE;
}

const struct pk_sample_format pk_sample_text_format = {
    {&pk_sample_kind, "a sample profile in text", .sniff = sniff,
     .use = "clang reads it with -fprofile-sample-use"},
    read_file,
    pk_sample_write_text,
    PK_ENCODING_TEXT,
    "text",
    .loses = PK_SAMPLE_SYMBOLS | PK_SAMPLE_PARTIAL_MARK | PK_SAMPLE_MD5_NAMES,
    .can_split = true,
    .may_lack_fs_mark = true};
