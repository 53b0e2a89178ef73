/* The extensible binary encoding. Its offset tables serve only readers that load on demand. */
#include <inttypes.h>

#include "base/zlib.h"
#include "sample/formats/formats.h"

struct pk_error *pk_sample_read_sections(const char *path, struct pk_bytes bytes,
                                         struct pk_sample_sections *sections) {
    struct pk_cursor in = pk_cursor_over(path, bytes);
    PK_TRY(pk_sample_decode_header(&in, PK_SAMPLE_MAGIC_EXTBINARY));
    const uint64_t count = pk_read_u64(&in);
    pk_cursor_has(&in, count, sizeof(struct pk_sample_section));
    PK_TRY(pk_cursor_check(&in, "the section table"));
    uint64_t unclaimed = bytes.size;
    for (uint64_t i = 0; i < count; i++) {
        const struct pk_place place = pk_cursor_place(&in);
        struct pk_sample_section section;
        section.type = pk_read_u64(&in);
        section.flags = pk_read_u64(&in);
        section.offset = pk_read_u64(&in);
        section.size = pk_read_u64(&in);
        if (section.offset > bytes.size || section.size > bytes.size - section.offset)
            return pk_error_damaged(place,
                                    "truncated: a section of %" PRIu64 " bytes at byte %" PRIu64
                                    " runs past the end of the file",
                                    section.size, section.offset);
        if (section.size > unclaimed)
            return pk_error_damaged(place, "sections overlap");
        unclaimed -= section.size;
        PK_TRY(pk_vector_push(sections, section));
    }
    return NULL;
}

static struct pk_error *read_summary(struct pk_sample_decoder *decoder, struct pk_cursor *in,
                                     uint64_t flags) {
    struct pk_sample_traits *const traits = &decoder->profile->traits;
    if (decoder->profile->nodes.count && traits->has_contexts != !!(flags & PK_SUMMARY_CONTEXTS))
        return pk_error_damaged(pk_cursor_place(in), "the summary contradicts earlier sections");
    traits->is_partial = flags & PK_SUMMARY_PARTIAL;
    traits->has_contexts = flags & PK_SUMMARY_CONTEXTS;
    traits->is_preinlined = flags & PK_SUMMARY_PREINLINED;
    decoder->has_vtables = flags & PK_SUMMARY_VTABLES;
    if (flags & PK_SUMMARY_FS_DISCRIMINATORS)
        pk_sample_expect_fs_discriminators(decoder);
    return pk_sample_decode_summary(decoder, in);
}

/* Each frame is a name, and the site in it that calls the next. */
static struct pk_error *read_contexts(struct pk_sample_decoder *decoder, struct pk_cursor *in) {
    decoder->contexts.count = 0;
    for (uint64_t left = pk_read_uleb128(in); left; left--) {
        uint32_t node = PK_NONE;
        uint64_t site = 0;
        for (uint64_t frames = pk_read_uleb128(in); frames; frames--) {
            uint32_t name;
            PK_TRY(pk_sample_decode_name(decoder, in, &name));
            PK_TRY(pk_sample_decode_child(decoder, pk_cursor_place(in), node, site, name,
                                          PK_SAMPLE_CALLED, &node));
            PK_TRY(pk_sample_decode_site(in, &site));
        }
        PK_TRY(pk_cursor_check(in, "the context table"));
        if (node == PK_NONE)
            return pk_error_damaged(pk_cursor_place(in), "a context has no frames");
        PK_TRY(pk_vector_push(&decoder->contexts, node));
    }
    return NULL;
}

static struct pk_error *read_symbols(struct pk_sample_decoder *decoder, struct pk_cursor *in) {
    for (uint64_t i = 0; pk_cursor_left(in); i++) {
        const struct pk_str symbol = pk_read_c_string(in);
        if (!decoder->options->most_symbols.given || i < decoder->options->most_symbols.value)
            PK_TRY(pk_intern(&decoder->profile->symbols, symbol, &(uint32_t){0}));
    }
    return NULL;
}

/* `node` is PK_NONE for an instance that has no counts, whose metadata means nothing. */
static struct pk_error *read_node_metadata(struct pk_sample_decoder *decoder, struct pk_cursor *in,
                                           uint64_t flags, uint32_t node, unsigned frames) {
    struct pk_sample *const profile = decoder->profile;
    if (frames > PK_SAMPLE_MOST_FRAMES)
        return pk_sample_error_too_deep(pk_cursor_place(in));
    const uint64_t checksum = flags & PK_METADATA_PROBES ? pk_read_uleb128(in) : 0;
    const uint64_t attributes = flags & PK_METADATA_ATTRIBUTES ? pk_read_uleb128(in) : 0;
    if (attributes > UINT32_MAX)
        return pk_error_damaged(pk_cursor_place(in), "attributes have more than 32 bits");
    if (node != PK_NONE) {
        profile->nodes.items[node].checksum = checksum;
        profile->nodes.items[node].attributes = (uint32_t)attributes;
        if (attributes && !profile->traits.has_contexts)
            profile->traits.has_nested_attributes = true;
    }
    if (profile->traits.has_contexts)
        return NULL;
    for (uint64_t left = pk_read_uleb128(in); left; left--) {
        uint64_t site;
        uint32_t name;
        PK_TRY(pk_sample_decode_site(in, &site));
        PK_TRY(pk_sample_decode_name(decoder, in, &name));
        const uint32_t inlinee =
            pk_sample_find(profile, node, site & decoder->site_mask, name, PK_SAMPLE_INLINED);
        PK_TRY(read_node_metadata(decoder, in, flags, inlinee, frames + 1));
    }
    return NULL;
}

static struct pk_error *read_metadata(struct pk_sample_decoder *decoder, struct pk_cursor *in,
                                      uint64_t flags) {
    while (pk_cursor_left(in)) {
        uint32_t node;
        PK_TRY(pk_sample_decode_function_id(decoder, in, &node));
        PK_TRY(read_node_metadata(decoder, in, flags, node, 1));
    }
    return NULL;
}

static struct pk_error *read_content(struct pk_sample_decoder *decoder, struct pk_cursor *in,
                                     struct pk_sample_section section) {
    switch (section.type) {
    case PK_SECTION_SUMMARY:
        PK_TRY(read_summary(decoder, in, section.flags));
        break;
    case PK_SECTION_NAMES:
        PK_TRY(pk_sample_decode_names(decoder, in, section.flags));
        break;
    case PK_SECTION_CONTEXTS:
        PK_TRY(read_contexts(decoder, in));
        break;
    case PK_SECTION_FUNCTIONS:
        PK_TRY(pk_sample_decode_functions(decoder, in));
        break;
    case PK_SECTION_SYMBOLS:
        PK_TRY(read_symbols(decoder, in));
        break;
    default:
        PK_TRY(read_metadata(decoder, in, section.flags));
        break;
    }
    if (pk_cursor_left(in))
        return pk_error_damaged(pk_cursor_place(in), "a section has %zu bytes too many",
                                pk_cursor_left(in));
    return pk_cursor_check(in, "a section");
}

static struct pk_error *read_compressed(struct pk_sample_decoder *decoder, struct pk_cursor *in,
                                        struct pk_sample_section section) {
    const struct pk_place place = pk_cursor_place(in);
    const uint64_t size = pk_read_uleb128(in);
    const struct pk_bytes stream = pk_read_bytes(in, pk_read_uleb128(in));
    PK_TRY(pk_cursor_check(in, "a compressed section"));
    if (pk_cursor_left(in))
        return pk_error_damaged(pk_cursor_place(in), "a section has %zu bytes too many",
                                pk_cursor_left(in));
    if (!pk_zlib_size_is_possible(stream.size, size))
        return pk_error_damaged(place, "%zu bytes cannot inflate to %" PRIu64, stream.size, size);
    PK_AUTO_FREE uint8_t *plain = NULL;
    PK_TRY(pk_allocate(&plain, size));
    PK_TRY(pk_zlib_inflate(stream, plain, size, place));

    PK_CLEANUP(pk_writer_deinit) struct pk_writer path = {0};
    pk_write_format(&path, "%s: inflated section at byte %" PRIu64, decoder->path, section.offset);
    PK_TRY(pk_writer_flush(&path));
    struct pk_cursor inner =
        pk_cursor_over((const char *)path.data, (struct pk_bytes){plain, size});
    return read_content(decoder, &inner, section);
}

/* Zero for a type that we do not know. */
static uint64_t known_flags(uint64_t type) {
    const uint64_t common = PK_SECTION_COMPRESSED | PK_SECTION_FLAT;
    switch (type) {
    case PK_SECTION_SUMMARY:
        return common | PK_SUMMARY_PARTIAL | PK_SUMMARY_CONTEXTS | PK_SUMMARY_FS_DISCRIMINATORS |
               PK_SUMMARY_PREINLINED | PK_SUMMARY_VTABLES;
    case PK_SECTION_NAMES:
        return common | PK_NAMES_MD5 | PK_NAMES_FIXED_MD5 | PK_NAMES_UNIQUE;
    case PK_SECTION_OFFSETS:
        return common | PK_OFFSETS_ORDERED;
    case PK_SECTION_METADATA:
        return common | PK_METADATA_PROBES | PK_METADATA_ATTRIBUTES;
    case PK_SECTION_SYMBOLS:
    case PK_SECTION_CONTEXTS:
    case PK_SECTION_FUNCTIONS:
        return common;
    default:
        return 0;
    }
}

/* What we do not know cannot be carried over: it may refer to names, which are numbered anew. */
static struct pk_error *check_supported(const char *path, struct pk_sample_section section) {
    static const char remedy[] = "use the llvm-profdata that wrote the file, or have it write text";
    const uint64_t known = known_flags(section.type);
    const struct pk_place place = pk_at_byte(path, section.offset);
    if (!known && (section.size || section.flags & ~(PK_SECTION_COMPRESSED | PK_SECTION_FLAT)))
        return pk_error_new(PK_ERROR_UNSUPPORTED, place, remedy,
                            "a section of unknown type %" PRIu64 " is not supported", section.type);
    if (known && section.flags & ~known)
        return pk_error_new(PK_ERROR_UNSUPPORTED, place, remedy,
                            "unknown flags %#" PRIx64 " on a section of type %" PRIu64
                            " are not supported",
                            section.flags & ~known, section.type);
    return NULL;
}

static struct pk_error *read_section(struct pk_sample_decoder *decoder,
                                     struct pk_sample_section section) {
    struct pk_sample_traits *const traits = &decoder->profile->traits;
    if (section.type == PK_SECTION_METADATA && section.flags & PK_METADATA_PROBES)
        traits->has_probes = true;
    if (section.type == PK_SECTION_NAMES && section.flags & PK_NAMES_UNIQUE)
        traits->has_unique_names = true;
    if (!section.size || section.type == PK_SECTION_OFFSETS)
        return NULL;
    struct pk_cursor file = pk_cursor_over(decoder->path, decoder->file->bytes);
    pk_read_bytes(&file, section.offset);
    struct pk_cursor in = pk_read_part(&file, section.size);
    const struct pk_bytes stored = {in.next, section.size};
    PK_TRY(section.flags & PK_SECTION_COMPRESSED ? read_compressed(decoder, &in, section)
                                                 : read_content(decoder, &in, section));
    pk_file_release(decoder->file, stored);
    return NULL;
}

static struct pk_error *read_file(struct pk_sample_decoder *decoder) {
    PK_AUTO_FREE struct pk_sample_sections sections = {0};
    PK_TRY(pk_sample_read_sections(decoder->path, decoder->file->bytes, &sections));
    struct pk_cursor header = pk_cursor_over(decoder->path, decoder->file->bytes);
    PK_TRY(pk_sample_decode_header(&header, PK_SAMPLE_MAGIC_EXTBINARY));
    pk_read_array(&header, pk_read_u64(&header), sizeof *sections.items);
    uint64_t end = pk_cursor_offset(&header);
    /* First, since an unknown flag may change the meaning of any section. */
    for (size_t i = 0; i < sections.count; i++) {
        PK_TRY(check_supported(decoder->path, sections.items[i]));
        end = pk_max(end, sections.items[i].offset + sections.items[i].size);
    }
    for (size_t i = 0; i < sections.count; i++)
        PK_TRY(read_section(decoder, sections.items[i]));
    return pk_check_profile_end(decoder->path, decoder->file->bytes, end);
}

static enum pk_likeness sniff(const struct pk_glance *glance) {
    struct pk_cursor in = pk_cursor_over(NULL, glance->bytes);
    return pk_read_uleb128(&in) == PK_SAMPLE_MAGIC_EXTBINARY ? PK_LIKE_FOR_SURE : PK_UNLIKE;
}

const struct pk_sample_format pk_extbinary_format = {{&pk_sample_kind, "a binary sample profile",
                                                      .sniff = sniff,
                                                      .describe = pk_sample_describe_binary},
                                                     read_file,
                                                     pk_sample_write_extbinary,
                                                     PK_ENCODING_EXTBINARY,
                                                     "extbinary",
                                                     .has_sections = true,
                                                     .can_split = true};
