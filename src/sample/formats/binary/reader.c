/* The plain binary encoding, whose three parts are also sections of the extensible one. */
#include <inttypes.h>

#include "sample/formats/formats.h"

enum { BYTES_PER_LINE = 6 };

struct pk_error *pk_sample_decode_header(struct pk_cursor *in, uint64_t magic) {
    if (pk_read_uleb128(in) != magic)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_at_byte(in->path, 0),
                            "convert it to text with the llvm-profdata that wrote it",
                            "this encoding of sample profiles is not supported");
    const struct pk_place place = pk_cursor_place(in);
    const uint64_t version = pk_read_uleb128(in);
    PK_TRY(pk_cursor_check(in, "the header"));
    if (version != PK_SAMPLE_VERSION)
        return pk_error_new(PK_ERROR_UNSUPPORTED, place,
                            "convert it to text with the llvm-profdata that wrote it",
                            "sample profile version %" PRIu64 " is not supported, only %d", version,
                            PK_SAMPLE_VERSION);
    return NULL;
}

static inline struct pk_error *read_site(struct pk_cursor *in, uint64_t *site) {
    const size_t offset = pk_cursor_offset(in);
    const uint64_t line = pk_read_uleb128(in);
    const uint64_t discriminator = pk_read_uleb128(in);
    *site = pk_site((uint32_t)line, (uint32_t)discriminator);
    if (PK_LIKELY(line <= PK_SAMPLE_LARGEST_LINE && discriminator <= UINT32_MAX))
        return NULL;
    return pk_error_damaged(pk_at_byte(in->path, offset),
                            "line offset %" PRIu64 ".%" PRIu64 " is out of range", line,
                            discriminator);
}

struct pk_error *pk_sample_decode_site(struct pk_cursor *in, uint64_t *site) {
    return read_site(in, site);
}

static inline struct pk_error *read_entry(struct pk_cursor *in, const uint32_t *table, size_t count,
                                          const char *what, uint32_t *entry) {
    const size_t offset = pk_cursor_offset(in);
    const uint64_t index = pk_read_uleb128(in);
    if (PK_LIKELY(index < count && !in->failed)) {
        *entry = table[index];
        return NULL;
    }
    PK_TRY(pk_cursor_check(in, "a function"));
    return pk_error_damaged(pk_at_byte(in->path, offset),
                            "%s %" PRIu64 " is past the end of a table of %zu", what, index, count);
}

struct pk_error *pk_sample_decode_name(const struct pk_sample_decoder *decoder,
                                       struct pk_cursor *in, uint32_t *name) {
    return read_entry(in, decoder->names.items, decoder->names.count, "name", name);
}

struct pk_error *pk_sample_decode_function_id(struct pk_sample_decoder *decoder,
                                              struct pk_cursor *in, uint32_t *node) {
    if (decoder->profile->traits.has_contexts)
        return read_entry(in, decoder->contexts.items, decoder->contexts.count, "context", node);
    uint32_t name;
    PK_TRY(pk_sample_decode_name(decoder, in, &name));
    return pk_sample_root(decoder->profile, name, node);
}

struct pk_error *pk_sample_decode_summary(struct pk_sample_decoder *decoder, struct pk_cursor *in) {
    if (!decoder->profile->stated_summary)
        PK_TRY(pk_allocate(&decoder->profile->stated_summary, 1));
    struct pk_summary *const summary = decoder->profile->stated_summary;
    summary->total = pk_read_uleb128(in);
    summary->max_count = pk_read_uleb128(in);
    summary->max_function_count = pk_read_uleb128(in);
    summary->counts = pk_read_uleb128(in);
    summary->functions = pk_read_uleb128(in);
    summary->entries.count = 0;
    for (uint64_t left = pk_read_uleb128(in); left && !in->failed; left--) {
        struct pk_summary_entry entry;
        entry.cutoff = pk_read_uleb128(in);
        entry.min_count = pk_read_uleb128(in);
        entry.count_of_counts = pk_read_uleb128(in);
        PK_TRY(pk_vector_push(&summary->entries, entry));
    }
    return pk_cursor_check(in, "the summary");
}

struct pk_error *pk_sample_decode_names(struct pk_sample_decoder *decoder, struct pk_cursor *in,
                                        uint64_t flags) {
    struct pk_sample *const profile = decoder->profile;
    const uint64_t count = pk_read_uleb128(in);
    pk_cursor_has(in, count, 1);
    PK_TRY(pk_cursor_check(in, "the name table"));
    decoder->names.count = 0;
    PK_TRY(pk_vector_extend(&decoder->names, count));
    PK_TRY(pk_index_reserve(&profile->names.index, count));
    if (flags & (PK_NAMES_MD5 | PK_NAMES_FIXED_MD5)) {
        for (size_t i = 0; i < count; i++)
            PK_TRY(pk_sample_hashed_name(
                profile, flags & PK_NAMES_FIXED_MD5 ? pk_read_u64(in) : pk_read_uleb128(in),
                &decoder->names.items[i]));
    } else {
        PK_AUTO_FREE struct pk_str *texts = NULL;
        PK_TRY(pk_allocate(&texts, count));
        for (size_t i = 0; i < count; i++)
            texts[i] = pk_read_c_string(in);
        PK_TRY(pk_sample_names(profile, texts, count, decoder->names.items));
    }
    return pk_cursor_check(in, "the name table");
}

static inline struct pk_error *read_named_counts(struct pk_sample_decoder *decoder,
                                                 struct pk_cursor *in,
                                                 enum pk_sample_table_kind table,
                                                 struct pk_sample_row row) {
    for (uint64_t left = pk_read_uleb128(in); left; left--) {
        PK_TRY(pk_sample_decode_name(decoder, in, &row.name));
        row.count = pk_read_uleb128(in);
        PK_TRY(pk_sample_add_row(decoder->profile, table, row));
    }
    return NULL;
}

static struct pk_error *read_rows(struct pk_sample_decoder *decoder, struct pk_cursor *in,
                                  uint32_t node, enum pk_sample_table_kind table) {
    for (uint64_t left = pk_read_uleb128(in); left && !in->failed; left--) {
        struct pk_sample_row row = {.node = node, .name = PK_NONE};
        PK_TRY(read_site(in, &row.site));
        row.site &= decoder->site_mask;
        if (table == PK_SAMPLE_CALLS) {
            row.count = pk_read_uleb128(in);
            PK_TRY(pk_sample_add_row(decoder->profile, PK_SAMPLE_LINES, row));
        }
        PK_TRY(read_named_counts(decoder, in, table, row));
    }
    return NULL;
}

static struct pk_error *read_body(struct pk_sample_decoder *decoder, struct pk_cursor *in,
                                  uint32_t node, uint64_t head) {
    pk_sample_add_totals(decoder->profile, node, pk_read_uleb128(in), head);
    PK_TRY(read_rows(decoder, in, node, PK_SAMPLE_CALLS));
    for (uint64_t left = pk_read_uleb128(in); left; left--) {
        uint64_t site;
        uint32_t name, inlinee;
        PK_TRY(read_site(in, &site));
        PK_TRY(pk_sample_decode_name(decoder, in, &name));
        PK_TRY(pk_sample_decode_child(decoder, pk_cursor_place(in), node, site & decoder->site_mask,
                                      name, PK_SAMPLE_INLINED, &inlinee));
        PK_TRY(read_body(decoder, in, inlinee, 0));
    }
    if (decoder->has_vtables)
        PK_TRY(read_rows(decoder, in, node, PK_SAMPLE_VTABLES));
    return pk_cursor_check(in, "a function");
}

struct pk_error *pk_sample_decode_functions(struct pk_sample_decoder *decoder,
                                            struct pk_cursor *in) {
    PK_TRY(pk_sample_expect_lines(decoder->profile, pk_cursor_left(in) / BYTES_PER_LINE));
    while (pk_cursor_left(in)) {
        const uint64_t head = pk_read_uleb128(in);
        uint32_t node;
        PK_TRY(pk_sample_decode_function_id(decoder, in, &node));
        PK_TRY(read_body(decoder, in, node, head));
    }
    return NULL;
}

/* Compact binary, of LLVM 16 and older, has MD5 names, and then says where its functions end. */
static struct pk_error *read_compact(struct pk_sample_decoder *decoder, struct pk_cursor *in) {
    PK_TRY(pk_sample_decode_header(in, PK_SAMPLE_MAGIC_COMPACT));
    PK_TRY(pk_sample_decode_summary(decoder, in));
    PK_TRY(pk_sample_decode_names(decoder, in, PK_NAMES_MD5));
    const uint64_t end = pk_read_u64(in);
    struct pk_cursor functions = pk_read_part(in, end - pk_cursor_offset(in));
    PK_TRY(pk_cursor_check(in, "the functions"));
    PK_TRY(pk_sample_decode_functions(decoder, &functions));
    /* A table of names and offsets follows. */
    for (uint64_t left = pk_cursor_left(in) ? pk_read_uleb128(in) : 0; left && !in->failed;
         left--) {
        pk_read_uleb128(in);
        pk_read_uleb128(in);
    }
    PK_TRY(pk_cursor_check(in, "the table of functions"));
    return pk_check_profile_end(decoder->path, decoder->file->bytes, pk_cursor_offset(in));
}

static struct pk_error *read_file(struct pk_sample_decoder *decoder) {
    struct pk_cursor in = pk_cursor_over(decoder->path, decoder->file->bytes);
    struct pk_cursor ahead = in;
    if (pk_read_uleb128(&ahead) == PK_SAMPLE_MAGIC_COMPACT)
        return read_compact(decoder, &in);
    PK_TRY(pk_sample_decode_header(&in, PK_SAMPLE_MAGIC_BINARY));
    PK_TRY(pk_sample_decode_summary(decoder, &in));
    PK_TRY(pk_sample_decode_names(decoder, &in, 0));
    PK_TRY(pk_sample_decode_functions(decoder, &in));
    /* Nothing marks the end of the file, but the summary has counted its functions. */
    size_t roots = 0;
    for (size_t node = 0; node < decoder->profile->nodes.count; node++)
        roots += !decoder->profile->nodes.items[node].is_inlined;
    if (roots < decoder->profile->stated_summary->functions)
        return pk_error_damaged(pk_cursor_place(&in),
                                "truncated after %zu of %" PRIu64 " functions", roots,
                                decoder->profile->stated_summary->functions);
    return NULL;
}

/* The summary that follows the magic number may hold any byte, so it is never taken for text. */
static enum pk_likeness sniff(const struct pk_glance *glance) {
    struct pk_cursor in = pk_cursor_over(NULL, glance->bytes);
    return pk_read_uleb128(&in) >> 8 == PK_SAMPLE_MAGIC_BINARY >> 8 ? PK_LIKE_FOR_SURE : PK_UNLIKE;
}

void pk_sample_describe_binary(struct pk_cursor in, struct pk_writer *out) {
    const uint64_t magic = pk_read_uleb128(&in);
    const bool is_compact = magic == PK_SAMPLE_MAGIC_COMPACT;
    const char *const encoding = magic == PK_SAMPLE_MAGIC_EXTBINARY ? "extensible" : "plain";
    pk_write_format(out, ", version %" PRIu64 "; LLVM %s read its %s encoding",
                    pk_read_uleb128(&in), is_compact ? "10 to 16" : "10 and later",
                    is_compact ? "compact" : encoding);
}

const struct pk_sample_format pk_sample_binary_format = {
    {&pk_sample_kind, "a binary sample profile", .sniff = sniff,
     .describe = pk_sample_describe_binary},
    read_file,
    pk_sample_write_binary,
    PK_ENCODING_BINARY,
    "binary",
    .refuses = PK_SAMPLE_CONTEXTS | PK_SAMPLE_PROBES | PK_SAMPLE_MD5_NAMES,
    .loses = PK_SAMPLE_SYMBOLS | PK_SAMPLE_PARTIAL_MARK | PK_SAMPLE_PREINLINING |
             PK_SAMPLE_FS_MARK | PK_SAMPLE_VTABLE_COUNTS,
    .may_lack_fs_mark = true};
