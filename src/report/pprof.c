/*
 * pprof's protocol buffer. A function's ID is its name's number plus one, and a location's is its
 * frame's. A location lists a frame, and then the frames that it is inlined into.
 */
#include "base/zlib.h"
#include "report/export.h"
#include "report/heat.h"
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
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, THE_MAPPING = 1, COMPRESSION_LEVEL = 6 };

struct encoder {
    struct pk_heat heat;
    struct pk_writer profile, message, inner;
    uint64_t strings;
};

static void encoder_deinit(struct encoder *encoder) {
    pk_heat_deinit(&encoder->heat);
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

static void add_function(struct encoder *encoder, size_t number, bool demangles) {
    const struct pk_str name = encoder->heat.names.strings.items[number];
    const struct pk_str readable = demangles ? pk_demangle(name, &encoder->inner) : name;
    const uint64_t stored = add_string(encoder, name);
    put_number(&encoder->message, FUNCTION_ID, number + 1);
    put_number(&encoder->message, FUNCTION_NAME,
               readable.data == name.data ? stored : add_string(encoder, readable));
    put_number(&encoder->message, FUNCTION_SYSTEM_NAME, stored);
    put_message(&encoder->profile, PROFILE_FUNCTION, &encoder->message);
    encoder->inner.size = 0;
}

static void add_location(struct encoder *encoder, uint32_t frame) {
    const struct pk_heat_frame *const frames = encoder->heat.frames.items;
    put_number(&encoder->message, LOCATION_ID, frame + 1ULL);
    put_number(&encoder->message, LOCATION_MAPPING, THE_MAPPING);
    for (bool is_whole = false; !is_whole; frame = frames[frame].parent) {
        put_number(&encoder->inner, LINE_FUNCTION, frames[frame].name + 1ULL);
        put_message(&encoder->message, LOCATION_LINE, &encoder->inner);
        is_whole = frames[frame].is_called;
    }
    put_message(&encoder->profile, PROFILE_LOCATION, &encoder->message);
}

static void add_sample(struct encoder *encoder, uint32_t leaf) {
    const struct pk_heat_frame *const frames = encoder->heat.frames.items;
    bool starts_location = true;
    for (uint32_t frame = leaf; frame != PK_NONE; frame = frames[frame].parent) {
        if (starts_location)
            put_number(&encoder->message, SAMPLE_LOCATION, frame + 1ULL);
        starts_location = frames[frame].is_called;
    }
    put_number(&encoder->message, SAMPLE_VALUE, pk_min(frames[leaf].self, INT64_MAX));
    put_message(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
}

struct pk_error *pk_export_pprof(const struct pk_subject *subject, bool demangles,
                                 struct pk_writer *out) {
    PK_CLEANUP(encoder_deinit) struct encoder encoder = {0};
    PK_TRY(pk_heat_measure(&encoder.heat, subject, NULL));
    add_header(&encoder, subject->legend.unit);
    for (size_t name = 0; name < encoder.heat.names.strings.count; name++)
        add_function(&encoder, name, demangles);
    for (uint32_t frame = 0; frame < encoder.heat.frames.count; frame++) {
        if (encoder.heat.frames.items[frame].totals[PK_HEAT_OWN])
            add_location(&encoder, frame);
        if (encoder.heat.frames.items[frame].self)
            add_sample(&encoder, frame);
    }
    PK_TRY(pk_writer_flush(&encoder.inner));
    PK_TRY(pk_writer_flush(&encoder.message));
    PK_TRY(pk_writer_flush(&encoder.profile));
    return pk_gzip(pk_writer_bytes(&encoder.profile), COMPRESSION_LEVEL, out);
}
