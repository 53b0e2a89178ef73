/* The extensible binary encoding. Its sections are made side by side, in memory. */
#include "base/pages.h"
#include "base/parallel.h"
#include "base/zlib.h"
#include "sample/formats/encoders.h"
#include "sample/formats/extbinary/sections.h"
#include "symbol/suffixes.h"

enum { MOST_SECTIONS = 8, COMPRESSION_LEVEL = 7, FEWEST_NODES_FOR_THREADS = 4096 };

/* A section, and its place in the file. Offsets are listed just before their functions. */
struct slot {
    enum pk_section_type type;
    unsigned place;
    uint64_t flags;
};

static const struct slot usual_layout[] = {
    {PK_SECTION_SUMMARY, 0},  {PK_SECTION_NAMES, 1},     {PK_SECTION_CONTEXTS, 2},
    {PK_SECTION_OFFSETS, 5},  {PK_SECTION_FUNCTIONS, 3}, {PK_SECTION_SYMBOLS, 4},
    {PK_SECTION_METADATA, 6},
};

static const struct slot split_layout[] = {
    {PK_SECTION_SUMMARY, 0},
    {PK_SECTION_NAMES, 1},
    {PK_SECTION_OFFSETS, 3},
    {PK_SECTION_FUNCTIONS, 2},
    {PK_SECTION_OFFSETS, 5, PK_SECTION_FLAT},
    {PK_SECTION_FUNCTIONS, 4, PK_SECTION_FLAT},
    {PK_SECTION_SYMBOLS, 6},
    {PK_SECTION_METADATA, 7},
};

struct assembly {
    struct pk_sample_encoder encoder;
    bool uses_md5;
    const struct slot *layout;
    size_t count;
    struct pk_writer contents[MOST_SECTIONS]; /* By slot. */
};

static void assembly_deinit(struct assembly *assembly) {
    pk_sample_encoder_deinit(&assembly->encoder);
    for (size_t i = 0; i < MOST_SECTIONS; i++)
        pk_writer_deinit(&assembly->contents[i]);
}

static bool has_attributes(const struct pk_sample *profile) {
    const struct pk_sample_traits traits = profile->traits;
    return traits.has_contexts || traits.is_preinlined || traits.has_nested_attributes;
}

static void encode_frames(const struct pk_sample_encoder *encoder, uint32_t node, uint64_t site,
                          struct pk_writer *out) {
    const struct pk_sample_node *const frame = &encoder->profile->nodes.items[node];
    if (frame->parent != PK_NONE)
        encode_frames(encoder, frame->parent, frame->site, out);
    pk_write_uleb128(out, encoder->name_places[frame->name]);
    pk_sample_encode_site(out, site);
}

static void encode_contexts(const struct pk_sample_encoder *encoder, struct pk_writer *out) {
    const struct pk_sample *const profile = encoder->profile;
    const size_t count = profile->traits.has_contexts ? profile->functions.count : 0;
    pk_write_uleb128(out, count);
    for (size_t i = 0; i < count; i++) {
        pk_write_uleb128(out, profile->nodes.items[profile->functions.items[i]].frames);
        encode_frames(encoder, profile->functions.items[i], 0, out);
    }
}

static struct pk_error *encode_functions(const struct pk_sample_encoder *encoder, bool is_flat,
                                         struct pk_writer *out, struct pk_writer *offsets_out) {
    const struct pk_sample *const profile = encoder->profile;
    PK_CLEANUP(pk_sample_records_deinit) struct pk_sample_records records = {0};
    PK_TRY(pk_sample_encode_records(encoder, &records));
    if (pk_writer_make_room(out, records.bytes.size))
        pk_prefer_huge_pages(out->data, out->capacity);
    PK_AUTO_VECTOR(struct pk_pair) offsets = {0};
    PK_TRY(pk_vector_reserve(&offsets, profile->functions.count));
    for (size_t i = 0; i < profile->functions.count; i++) {
        const uint32_t node = encoder->hottest_first[i];
        if (encoder->options->splits_layout && is_flat != !pk_sample_inlinees(profile, node).count)
            continue;
        offsets.items[offsets.count++] =
            (struct pk_pair){encoder->function_places[node], out->size};
        pk_sample_write_record(&records, node, out);
    }
    /* A compiler loads a context together with those that follow it and extend it. */
    if (profile->traits.has_contexts)
        PK_TRY(pk_sort_pairs(offsets.items, offsets.count));
    pk_write_uleb128(offsets_out, offsets.count);
    for (size_t i = 0; i < offsets.count; i++) {
        pk_write_uleb128(offsets_out, offsets.items[i].key);
        pk_write_uleb128(offsets_out, offsets.items[i].value);
    }
    return NULL;
}

static void encode_node_metadata(const struct pk_sample_encoder *encoder, uint32_t node,
                                 struct pk_writer *out) {
    const struct pk_sample *const profile = encoder->profile;
    if (profile->traits.has_probes)
        pk_write_uleb128(out, profile->nodes.items[node].checksum);
    if (has_attributes(profile))
        pk_write_uleb128(out, profile->nodes.items[node].attributes);
    if (profile->traits.has_contexts)
        return;
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(profile, node);
    pk_write_uleb128(out, inlinees.count);
    for (size_t i = 0; i < inlinees.count; i++) {
        const struct pk_sample_node *const inlinee = &profile->nodes.items[inlinees.items[i]];
        pk_sample_encode_site(out, inlinee->site);
        pk_write_uleb128(out, encoder->name_places[inlinee->name]);
        encode_node_metadata(encoder, inlinees.items[i], out);
    }
}

static void encode_metadata(const struct pk_sample_encoder *encoder, struct pk_writer *out) {
    const struct pk_sample *const profile = encoder->profile;
    if (!profile->traits.has_probes && !has_attributes(profile))
        return;
    for (size_t i = 0; i < profile->functions.count; i++) {
        pk_write_uleb128(out, encoder->function_places[profile->functions.items[i]]);
        encode_node_metadata(encoder, profile->functions.items[i], out);
    }
}

static struct pk_error *compress(struct pk_writer *content) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer stream = {0};
    PK_TRY(pk_zlib_deflate(pk_writer_bytes(content), COMPRESSION_LEVEL, &stream));
    const size_t plain_size = content->size;
    content->size = 0;
    pk_write_uleb128(content, plain_size);
    pk_write_uleb128(content, stream.size);
    pk_write(content, stream.data, stream.size);
    return pk_writer_flush(content);
}

/* Moves what a task has written into its slot. Slots share cache lines, so none is written to. */
static struct pk_error *finish_section(struct assembly *assembly, size_t slot,
                                       struct pk_writer *content) {
    PK_TRY(pk_writer_flush(content));
    if (assembly->encoder.options->compresses && content->size)
        PK_TRY(compress(content));
    assembly->contents[slot] = *content;
    *content = (struct pk_writer){0};
    return NULL;
}

struct pk_error *pk_sample_write_symbols(const struct pk_sample *profile, char terminator,
                                         struct pk_writer *out) {
    const size_t count = profile->symbols.strings.count;
    PK_AUTO_FREE uint32_t *sorted = NULL;
    PK_TRY(pk_allocate(&sorted, count));
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = i;
    PK_TRY(pk_sort_by_string(sorted, count, profile->symbols.strings.items));
    for (size_t i = 0; i < count; i++) {
        pk_write_str(out, profile->symbols.strings.items[sorted[i]]);
        pk_write_char(out, terminator);
    }
    return NULL;
}

static struct pk_error *make_section(void *context, size_t slot,
                                     unsigned worker __attribute__((unused))) {
    struct assembly *const assembly = context;
    const struct pk_sample_encoder *const encoder = &assembly->encoder;
    PK_CLEANUP(pk_writer_deinit) struct pk_writer content = {0};
    PK_CLEANUP(pk_writer_deinit) struct pk_writer offsets = {0};
    switch (assembly->layout[slot].type) {
    case PK_SECTION_SUMMARY:
        PK_TRY(pk_sample_encode_summary(encoder, &content));
        break;
    case PK_SECTION_NAMES:
        pk_sample_encode_names(encoder, assembly->uses_md5, &content);
        break;
    case PK_SECTION_CONTEXTS:
        encode_contexts(encoder, &content);
        break;
    case PK_SECTION_OFFSETS:
        return NULL;
    case PK_SECTION_FUNCTIONS:
        PK_TRY(encode_functions(encoder, assembly->layout[slot].flags & PK_SECTION_FLAT, &content,
                                &offsets));
        PK_TRY(finish_section(assembly, slot - 1, &offsets));
        break;
    case PK_SECTION_SYMBOLS:
        PK_TRY(pk_sample_write_symbols(encoder->profile, '\0', &content));
        break;
    case PK_SECTION_METADATA:
        encode_metadata(encoder, &content);
        break;
    }
    return finish_section(assembly, slot, &content);
}

/* Told so, a compiler leaves the suffix on its own names when it looks them up. */
static bool has_unique_names(const struct pk_sample_encoder *encoder) {
    for (uint32_t name = 0; name < pk_sample_name_count(encoder->profile); name++) {
        if (encoder->name_places[name] == PK_NONE)
            continue;
        if (pk_sample_name_is_hashed(encoder->profile, name)
                ? encoder->profile->traits.has_unique_names
                : strstr(pk_sample_name_text(encoder->profile, name).data, PK_UNIQUE_MARK) != NULL)
            return true;
    }
    return false;
}

static uint64_t flag_if(bool condition, uint64_t flag) { return condition ? flag : 0; }

static uint64_t own_flags(const struct assembly *assembly, enum pk_section_type type) {
    const struct pk_sample_encoder *const encoder = &assembly->encoder;
    const struct pk_sample_traits traits = encoder->profile->traits;
    switch (type) {
    case PK_SECTION_SUMMARY:
        return flag_if(traits.is_partial, PK_SUMMARY_PARTIAL) |
               flag_if(traits.has_contexts, PK_SUMMARY_CONTEXTS) |
               flag_if(traits.has_fs_discriminators, PK_SUMMARY_FS_DISCRIMINATORS) |
               flag_if(traits.is_preinlined, PK_SUMMARY_PREINLINED) |
               flag_if(encoder->has_vtables, PK_SUMMARY_VTABLES);
    case PK_SECTION_NAMES:
        return flag_if(assembly->uses_md5, PK_NAMES_MD5 | PK_NAMES_FIXED_MD5) |
               flag_if(has_unique_names(encoder), PK_NAMES_UNIQUE);
    case PK_SECTION_OFFSETS:
        return flag_if(traits.has_contexts, PK_OFFSETS_ORDERED);
    case PK_SECTION_METADATA:
        return flag_if(traits.has_probes, PK_METADATA_PROBES) |
               flag_if(has_attributes(encoder->profile), PK_METADATA_ATTRIBUTES);
    default:
        return 0;
    }
}

static void write_file(const struct assembly *assembly, struct pk_writer *out) {
    const uint64_t start = pk_writer_position(out);
    pk_write_uleb128(out, PK_SAMPLE_MAGIC_EXTBINARY);
    pk_write_uleb128(out, PK_SAMPLE_VERSION);
    pk_write_u64(out, assembly->count);

    const struct pk_writer *in_file_order[MOST_SECTIONS] = {0};
    for (size_t i = 0; i < assembly->count; i++)
        in_file_order[assembly->layout[i].place] = &assembly->contents[i];
    uint64_t offsets[MOST_SECTIONS] = {pk_writer_position(out) - start +
                                       (assembly->count * sizeof(struct pk_sample_section))};
    for (size_t place = 1; place < assembly->count; place++)
        offsets[place] = offsets[place - 1] + in_file_order[place - 1]->size;

    for (size_t i = 0; i < assembly->count; i++) {
        const struct slot slot = assembly->layout[i];
        pk_write_u64(out, slot.type);
        pk_write_u64(out,
                     slot.flags | own_flags(assembly, slot.type) |
                         flag_if(assembly->encoder.options->compresses, PK_SECTION_COMPRESSED));
        pk_write_u64(out, offsets[slot.place]);
        pk_write_u64(out, assembly->contents[i].size);
    }
    for (size_t place = 0; place < assembly->count; place++)
        pk_write(out, in_file_order[place]->data, in_file_order[place]->size);
}

struct pk_error *pk_sample_write_extbinary(const struct pk_sample *profile,
                                           const struct pk_sample_write_options *options,
                                           struct pk_writer *out) {
    if (options->splits_layout && profile->traits.has_contexts)
        return pk_error_new(PK_ERROR_INCOMPATIBLE, PK_NOWHERE,
                            "add --convert-sample-profile-layout=nest, or leave out --split-layout",
                            "the split layout cannot hold calling contexts");
    const bool has_vtables = profile->tables[PK_SAMPLE_VTABLES].rows.count > 0;
    PK_CLEANUP(assembly_deinit)
    struct assembly assembly = {
        .encoder = {profile, options,
                    options->forces_vtables || (has_vtables && !options->omits_vtables)},
        .uses_md5 = options->uses_md5 || pk_sample_has_hashed_names(profile),
        .layout = options->splits_layout ? split_layout : usual_layout,
        .count = options->splits_layout ? PK_COUNT_OF(split_layout) : PK_COUNT_OF(usual_layout),
    };
    PK_TRY(pk_sample_encoder_init(&assembly.encoder));
    const uint64_t threads = profile->nodes.count < FEWEST_NODES_FOR_THREADS ? 1 : options->threads;
    PK_TRY(pk_parallel_for(threads, assembly.count, make_section, &assembly));
    write_file(&assembly, out);
    return NULL;
}
