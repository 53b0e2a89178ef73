/*
 * pprof's protocol buffer. A function's ID is its name's number plus one. A location lists a place
 * in an instance, and then the calls that it is inlined through.
 *
 * `go build -pgo` reads calls from the stacks, each as a caller, a line counted from the caller's
 * first, and a callee. So a function's own weight is divided among the calls that the profile has
 * of it, which leaves every function's weight as it is.
 */
#include "base/zlib.h"
#include "report/export.h"
#include "sample/kind.h"
#include "symbol/demangle.h"

/* The field numbers of profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_SYSTEM_NAME = 3, FUNCTION_START_LINE = 5 };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, THE_MAPPING = 1, COMPRESSION_LEVEL = 6 };

/* A profile has only offsets from a function's first line, and zero would mean that it is unknown.
 */
enum { FIRST_LINE = 1 };

struct encoder {
    const struct pk_sample *counts;
    bool has_lines;
    struct pk_map locations; /* By node and line. */
    uint64_t *weights;       /* By node: what is not yet in a sample. */
    bool *is_named;          /* By name: a location has it. */
    struct pk_writer profile, sample, message, inner;
    uint64_t strings;
};

static void encoder_deinit(struct encoder *encoder) {
    pk_map_deinit(&encoder->locations);
    free(encoder->weights);
    free(encoder->is_named);
    pk_writer_deinit(&encoder->sample);
    pk_writer_deinit(&encoder->profile);
    pk_writer_deinit(&encoder->message);
    pk_writer_deinit(&encoder->inner);
}

static void put_number(struct pk_writer *out, unsigned field, uint64_t value) {
    pk_write_uleb128(out, field << 3 | WIRE_NUMBER);
    pk_write_uleb128(out, value);
}

static void put_bytes(struct pk_writer *out, unsigned field, struct pk_bytes bytes) {
    pk_write_uleb128(out, field << 3 | WIRE_BYTES);
    pk_write_uleb128(out, bytes.size);
    pk_write(out, bytes.data, bytes.size);
}

/* Empties `message`. */
static void put_message(struct pk_writer *out, unsigned field, struct pk_writer *message) {
    put_bytes(out, field, pk_writer_bytes(message));
    message->size = 0;
}

static uint64_t add_string(struct encoder *encoder, struct pk_str text) {
    put_bytes(&encoder->profile, PROFILE_STRING, pk_str_as_bytes(text));
    return encoder->strings++;
}

static void add_header(struct encoder *encoder, const char *unit) {
    struct pk_writer *const message = &encoder->message;
    add_string(encoder, pk_str_of(""));
    put_number(message, TYPE_NAME, add_string(encoder, pk_str_of(unit)));
    put_number(message, TYPE_UNIT, add_string(encoder, pk_str_of("count")));
    put_message(&encoder->profile, PROFILE_SAMPLE_TYPE, message);
    /* It tells pprof not to look for a binary. */
    put_number(message, MAPPING_ID, THE_MAPPING);
    put_number(message, MAPPING_HAS_FUNCTIONS, true);
    put_number(message, MAPPING_HAS_INLINE_FRAMES, true);
    put_message(&encoder->profile, PROFILE_MAPPING, message);
}

static void add_function(struct encoder *encoder, uint32_t number, bool demangles) {
    const struct pk_str name = pk_sample_name_text(encoder->counts, number);
    const struct pk_str readable = demangles ? pk_demangle(name, &encoder->inner) : name;
    const uint64_t stored = add_string(encoder, name);
    put_number(&encoder->message, FUNCTION_ID, number + 1ULL);
    put_number(&encoder->message, FUNCTION_NAME,
               readable.data == name.data ? stored : add_string(encoder, readable));
    put_number(&encoder->message, FUNCTION_SYSTEM_NAME, stored);
    if (encoder->has_lines)
        put_number(&encoder->message, FUNCTION_START_LINE, FIRST_LINE);
    put_message(&encoder->profile, PROFILE_FUNCTION, &encoder->message);
    encoder->inner.size = 0;
}

/* Appends the location of `site` in `node` to the open sample. */
static struct pk_error *add_location(struct encoder *encoder, uint32_t node, uint64_t site) {
    const struct pk_sample_node *const nodes = encoder->counts->nodes.items;
    const uint64_t key = (uint64_t)node << 32 | (encoder->has_lines ? pk_site_line(site) : 0);
    const uint64_t *const known = pk_map_find(&encoder->locations, key);
    const uint64_t id = known ? *known : encoder->locations.pairs.count + 1;
    put_number(&encoder->sample, SAMPLE_LOCATION, id);
    if (known)
        return NULL;
    put_number(&encoder->message, LOCATION_ID, id);
    put_number(&encoder->message, LOCATION_MAPPING, THE_MAPPING);
    for (bool is_whole = false; !is_whole; node = nodes[node].parent) {
        encoder->is_named[nodes[node].name] = true;
        put_number(&encoder->inner, LINE_FUNCTION, nodes[node].name + 1ULL);
        if (encoder->has_lines)
            put_number(&encoder->inner, LINE_NUMBER, (uint64_t)FIRST_LINE + pk_site_line(site));
        put_message(&encoder->message, LOCATION_LINE, &encoder->inner);
        is_whole = !nodes[node].is_inlined;
        site = nodes[node].site;
    }
    put_message(&encoder->profile, PROFILE_LOCATION, &encoder->message);
    return pk_map_insert(&encoder->locations, key, id);
}

/* Appends the locations from `site` in `node` out to the root, and closes the sample. */
static struct pk_error *end_sample(struct encoder *encoder, uint32_t node, uint64_t site,
                                   uint64_t weight) {
    const struct pk_sample_node *const nodes = encoder->counts->nodes.items;
    for (bool starts_location = true; node != PK_NONE; node = nodes[node].parent) {
        if (starts_location)
            PK_TRY(add_location(encoder, node, site));
        starts_location = !nodes[node].is_inlined;
        site = nodes[node].site;
    }
    put_number(&encoder->sample, SAMPLE_VALUE, pk_min(weight, INT64_MAX));
    put_message(&encoder->profile, PROFILE_SAMPLE, &encoder->sample);
    return NULL;
}

static uint32_t callee_of(const struct pk_sample *counts, const struct pk_sample_row *call) {
    return pk_sample_find(counts, PK_NONE, 0, call->name, PK_SAMPLE_CALLED);
}

/* Each call takes its share of the callee's weight. Entries that no call explains keep theirs. */
static struct pk_error *add_calls(struct encoder *encoder) {
    const struct pk_sample *const counts = encoder->counts;
    const struct pk_sample_table *const calls = &counts->tables[PK_SAMPLE_CALLS];
    PK_AUTO_FREE uint64_t *entries = NULL; /* By node: those still to be given a share. */
    PK_TRY(pk_allocate(&entries, counts->nodes.count));
    for (size_t i = 0; i < calls->rows.count; i++) {
        const uint32_t callee = callee_of(counts, &calls->rows.items[i]);
        if (callee != PK_NONE)
            entries[callee] = pk_saturating_add(entries[callee], calls->rows.items[i].count);
    }
    for (size_t node = 0; node < counts->nodes.count; node++)
        entries[node] = pk_max(entries[node], counts->nodes.items[node].head);
    for (size_t i = 0; i < calls->rows.count; i++) {
        const struct pk_sample_row *const call = &calls->rows.items[i];
        const uint32_t callee = callee_of(counts, call);
        if (callee == PK_NONE || !entries[callee])
            continue;
        const uint64_t count = pk_min(call->count, entries[callee]);
        const uint64_t share =
            (uint64_t)((unsigned __int128)encoder->weights[callee] * count / entries[callee]);
        encoder->weights[callee] -= share;
        entries[callee] -= count;
        if (!share)
            continue;
        PK_TRY(add_location(encoder, callee, 0));
        PK_TRY(end_sample(encoder, call->node, call->site, share));
    }
    return NULL;
}

static struct pk_error *add_samples(struct encoder *encoder) {
    const struct pk_sample *const counts = encoder->counts;
    const struct pk_sample_table *const lines = &counts->tables[PK_SAMPLE_LINES];
    PK_TRY(pk_allocate(&encoder->weights, counts->nodes.count));
    PK_TRY(pk_allocate(&encoder->is_named, pk_sample_name_count(counts)));
    for (size_t i = 0; i < lines->rows.count; i++) {
        uint64_t *const weight = &encoder->weights[lines->rows.items[i].node];
        *weight = pk_saturating_add(*weight, lines->rows.items[i].count);
    }
    if (encoder->has_lines && !counts->traits.has_contexts)
        PK_TRY(add_calls(encoder));
    for (uint32_t node = 0; node < counts->nodes.count; node++)
        if (encoder->weights[node])
            PK_TRY(end_sample(encoder, node, 0, encoder->weights[node]));
    return NULL;
}

struct pk_error *pk_export_pprof(const struct pk_subject *subject, bool demangles,
                                 struct pk_writer *out) {
    PK_CLEANUP(encoder_deinit)
    struct encoder encoder = {&subject->counts, subject->kind == &pk_sample_kind &&
                                                    !subject->counts.traits.has_probes};
    add_header(&encoder, subject->legend.unit);
    PK_TRY(add_samples(&encoder));
    for (uint32_t name = 0; name < pk_sample_name_count(encoder.counts); name++)
        if (encoder.is_named[name])
            add_function(&encoder, name, demangles);
    PK_TRY(pk_writer_flush(&encoder.inner));
    PK_TRY(pk_writer_flush(&encoder.message));
    PK_TRY(pk_writer_flush(&encoder.sample));
    PK_TRY(pk_writer_flush(&encoder.profile));
    return pk_gzip(pk_writer_bytes(&encoder.profile), COMPRESSION_LEVEL, out);
}
