/* The plain binary encoding, whose three parts are also sections of the extensible one. */
#include "base/pages.h"
#include "sample/formats/encoders.h"
#include "sample/formats/extbinary/sections.h"
#include "sample/measure.h"

enum { LIKELY_BYTES_PER_LINE = 10 };

static void mark_rows(struct pk_sample_rows rows, bool *is_used) {
    for (size_t i = 0; i < rows.count; i++)
        is_used[rows.items[i].name] = true;
}

/* Goes by node number and not by function, which keeps to the order of memory. */
static struct pk_error *mark_used_names(const struct pk_sample_encoder *encoder, bool *is_used) {
    const struct pk_sample *const profile = encoder->profile;
    const struct pk_sample_node *const nodes = profile->nodes.items;
    enum { ABSENT, CALLER, WRITTEN };
    PK_AUTO_FREE uint8_t *roles = NULL;
    PK_TRY(pk_allocate(&roles, profile->nodes.count));
    for (size_t i = 0; i < profile->functions.count; i++) {
        const uint32_t node = profile->functions.items[i];
        roles[node] = WRITTEN;
        for (uint32_t up = nodes[node].parent; up != PK_NONE && !roles[up]; up = nodes[up].parent)
            roles[up] = CALLER;
    }
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        if (nodes[node].is_inlined && roles[nodes[node].parent] == WRITTEN)
            roles[node] = WRITTEN;
        if (roles[node] != ABSENT)
            is_used[nodes[node].name] = true;
        if (roles[node] == WRITTEN)
            mark_rows(pk_sample_rows(profile, PK_SAMPLE_CALLS, node), is_used);
        if (roles[node] == WRITTEN && encoder->has_vtables)
            mark_rows(pk_sample_rows(profile, PK_SAMPLE_VTABLES, node), is_used);
    }
    return NULL;
}

static struct pk_error *place_names(struct pk_sample_encoder *encoder) {
    const size_t count = pk_sample_name_count(encoder->profile);
    PK_AUTO_FREE bool *is_used = NULL;
    PK_TRY(pk_allocate(&is_used, count));
    PK_TRY(mark_used_names(encoder, is_used));

    PK_TRY(pk_allocate(&encoder->name_places, count));
    PK_TRY(pk_vector_reserve(&encoder->used_names, count));
    uint32_t *const sorted = encoder->used_names.items;
    for (uint32_t name = 0; name < count; name++) {
        sorted[encoder->profile->name_ranks[name]] = name;
        encoder->name_places[name] = PK_NONE;
    }
    for (size_t rank = 0; rank < count; rank++) {
        if (is_used[sorted[rank]]) {
            encoder->name_places[sorted[rank]] = (uint32_t)encoder->used_names.count;
            sorted[encoder->used_names.count++] = sorted[rank];
        }
    }
    return NULL;
}

struct pk_error *pk_sample_encoder_init(struct pk_sample_encoder *encoder) {
    const struct pk_sample *const profile = encoder->profile;
    PK_TRY(pk_sample_hottest_first(profile, &encoder->hottest_first));
    PK_TRY(place_names(encoder));
    PK_TRY(pk_allocate(&encoder->function_places, profile->nodes.count));
    for (size_t node = 0; node < profile->nodes.count; node++)
        encoder->function_places[node] = PK_NONE;
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const uint32_t node = profile->functions.items[i];
        encoder->function_places[node] =
            profile->traits.has_contexts ? i
                                         : encoder->name_places[profile->nodes.items[node].name];
    }
    return NULL;
}

void pk_sample_encoder_deinit(struct pk_sample_encoder *encoder) {
    free(encoder->hottest_first);
    pk_vector_deinit(&encoder->used_names);
    free(encoder->name_places);
    free(encoder->function_places);
}

struct pk_error *pk_sample_encode_summary(const struct pk_sample_encoder *encoder,
                                          struct pk_writer *out) {
    PK_CLEANUP(pk_summary_deinit) struct pk_summary summary = {0};
    PK_TRY(
        pk_sample_summarize(encoder->profile, encoder->options->summary_keeps_contexts, &summary));
    pk_write_uleb128(out, summary.total);
    pk_write_uleb128(out, summary.max_count);
    pk_write_uleb128(out, summary.max_function_count);
    pk_write_uleb128(out, summary.counts);
    pk_write_uleb128(out, summary.functions);
    pk_write_uleb128(out, summary.entries.count);
    for (size_t i = 0; i < summary.entries.count; i++) {
        pk_write_uleb128(out, summary.entries.items[i].cutoff);
        pk_write_uleb128(out, summary.entries.items[i].min_count);
        pk_write_uleb128(out, summary.entries.items[i].count_of_counts);
    }
    return NULL;
}

void pk_sample_encode_names(const struct pk_sample_encoder *encoder, bool as_md5,
                            struct pk_writer *out) {
    pk_write_uleb128(out, encoder->used_names.count);
    for (size_t i = 0; i < encoder->used_names.count; i++) {
        const uint32_t name = encoder->used_names.items[i];
        if (as_md5) {
            pk_write_u64(out, pk_sample_name_md5(encoder->profile, name));
        } else {
            pk_write_str(out, pk_sample_name_text(encoder->profile, name));
            pk_write_u8(out, 0);
        }
    }
}

/* Counts of one, two and three bytes are equally common, so a loop would mispredict. */
static inline uint8_t *put_number(uint8_t *at, uint64_t value) {
    if (PK_UNLIKELY(value >> 28))
        return at + pk_encode_uleb128(at, value);
    const uint32_t low = (uint32_t)value;
    const uint32_t spread =
        (low & 0x7f) | (low << 1 & 0x7f00) | (low << 2 & 0x7f0000) | (low << 3 & 0x7f000000);
    const unsigned more = (unsigned)(31 - __builtin_clz(spread | 1)) / 8;
    pk_store_le32(at, spread | (0x808080U & ((1U << (8 * more)) - 1)));
    return at + more + 1;
}

static inline uint8_t *put_site(uint8_t *at, uint64_t site) {
    return put_number(put_number(at, pk_site_line(site)), pk_site_discriminator(site));
}

static inline uint8_t *put_named_counts(uint8_t *at, struct pk_sample_rows rows,
                                        const uint32_t *name_places) {
    at += pk_encode_uleb128(at, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        at = put_number(put_number(at, name_places[rows.items[i].name]), rows.items[i].count);
    return at;
}

/* Enough for any rows, each with a site and up to three more numbers. */
static uint8_t *room_for_rows(struct pk_writer *out, size_t rows) {
    return pk_writer_room(out, rows * 4 * PK_LEB128_MAX_SIZE);
}

static void encode_lines(const struct pk_sample_encoder *encoder, uint32_t node,
                         struct pk_writer *out) {
    const struct pk_sample_rows lines = pk_sample_rows(encoder->profile, PK_SAMPLE_LINES, node);
    struct pk_sample_rows calls = pk_sample_rows(encoder->profile, PK_SAMPLE_CALLS, node);
    pk_write_uleb128(out, lines.count);
    uint8_t *at = room_for_rows(out, lines.count + calls.count);
    if (!at)
        return;
    for (size_t i = 0; i < lines.count; i++) {
        const struct pk_sample_row line = lines.items[i];
        at = put_number(put_site(at, line.site), line.count);
        at = put_named_counts(at, pk_sample_take_site(&calls, line.site), encoder->name_places);
    }
    out->size = (size_t)(at - out->data);
}

static void encode_vtables(const struct pk_sample_encoder *encoder, uint32_t node,
                           struct pk_writer *out) {
    struct pk_sample_rows rest = pk_sample_rows(encoder->profile, PK_SAMPLE_VTABLES, node);
    size_t sites = 0;
    for (size_t i = 0; i < rest.count; i++)
        sites += !i || rest.items[i].site != rest.items[i - 1].site;
    pk_write_uleb128(out, sites);
    uint8_t *at = room_for_rows(out, rest.count);
    if (!at)
        return;
    while (rest.count) {
        const uint64_t site = rest.items->site;
        at = put_named_counts(put_site(at, site), pk_sample_take_site(&rest, site),
                              encoder->name_places);
    }
    out->size = (size_t)(at - out->data);
}

static void encode_body(const struct pk_sample_encoder *encoder, uint32_t node,
                        struct pk_writer *out) {
    const struct pk_sample *const profile = encoder->profile;
    pk_write_uleb128(out, profile->nodes.items[node].total);
    encode_lines(encoder, node, out);

    const struct pk_sample_nodes inlinees = pk_sample_inlinees(profile, node);
    pk_write_uleb128(out, inlinees.count);
    for (size_t i = 0; i < inlinees.count; i++) {
        const struct pk_sample_node *const inlinee = &profile->nodes.items[inlinees.items[i]];
        pk_sample_encode_site(out, inlinee->site);
        pk_write_uleb128(out, encoder->name_places[inlinee->name]);
        encode_body(encoder, inlinees.items[i], out);
    }
    if (encoder->has_vtables)
        encode_vtables(encoder, node, out);
}

struct pk_error *pk_sample_encode_records(const struct pk_sample_encoder *encoder,
                                          struct pk_sample_records *records) {
    const struct pk_sample *const profile = encoder->profile;
    PK_TRY(pk_allocate(&records->starts, profile->nodes.count + 1));
    const size_t likely_size = profile->tables[PK_SAMPLE_LINES].rows.count * LIKELY_BYTES_PER_LINE;
    if (pk_writer_make_room(&records->bytes, likely_size))
        pk_prefer_huge_pages(records->bytes.data, records->bytes.capacity);
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        if (encoder->function_places[node] != PK_NONE) {
            pk_write_uleb128(&records->bytes, profile->nodes.items[node].head);
            pk_write_uleb128(&records->bytes, encoder->function_places[node]);
            encode_body(encoder, node, &records->bytes);
        }
        records->starts[node + 1] = records->bytes.size;
    }
    return pk_writer_flush(&records->bytes);
}

void pk_sample_records_deinit(struct pk_sample_records *records) {
    pk_writer_deinit(&records->bytes);
    free(records->starts);
}

struct pk_error *pk_sample_write_binary(const struct pk_sample *profile,
                                        const struct pk_sample_write_options *options,
                                        struct pk_writer *out) {
    PK_CLEANUP(pk_sample_encoder_deinit) struct pk_sample_encoder encoder = {profile, options};
    PK_TRY(pk_sample_encoder_init(&encoder));
    pk_write_uleb128(out, PK_SAMPLE_MAGIC_BINARY);
    pk_write_uleb128(out, PK_SAMPLE_VERSION);
    PK_TRY(pk_sample_encode_summary(&encoder, out));
    pk_sample_encode_names(&encoder, false, out);
    PK_CLEANUP(pk_sample_records_deinit) struct pk_sample_records records = {0};
    PK_TRY(pk_sample_encode_records(&encoder, &records));
    for (size_t i = 0; i < profile->functions.count; i++)
        pk_sample_write_record(&records, encoder.hottest_first[i], out);
    return NULL;
}
