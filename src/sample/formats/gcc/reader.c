/* GCC's format stores no totals, so they are summed from the lines. */
#include <inttypes.h>

#include "sample/formats/formats.h"
#include "sample/formats/gcc/layout.h"

enum { VERSION_GOOGLE = 0x3430372a /* "407*", which is laid out as version 1. */ };

static bool has_summary(const struct pk_sample_decoder *decoder) {
    return decoder->profile->traits.gcov_version == PK_GCOV_SUMMARY;
}

static struct pk_error *read_tag(struct pk_cursor *in, uint32_t tag, const char *what) {
    const struct pk_place place = pk_cursor_place(in);
    const uint32_t found = pk_read_u32(in);
    pk_read_u32(in); /* The length, which writers do not get right. */
    PK_TRY(pk_cursor_check(in, what));
    return found == tag ? NULL : pk_error_damaged(place, "expected %s", what);
}

/* We work it out again. */
static struct pk_error *skip_summary(struct pk_cursor *in) {
    enum { FIGURES = 5, ENTRY_SIZE = 20 };
    const struct pk_place place = pk_cursor_place(in);
    if (pk_read_u32(in) != PK_GCOV_SUMMARY_TAG)
        return pk_error_damaged(place, "expected the summary");
    pk_read_array(in, FIGURES, sizeof(uint64_t));
    pk_read_array(in, pk_read_u64(in), ENTRY_SIZE);
    return pk_cursor_check(in, "the summary");
}

/* A profile knows a function by its name alone, so the source files are passed over. */
static struct pk_error *read_names(struct pk_sample_decoder *decoder, struct pk_cursor *in) {
    const size_t length_unit =
        decoder->profile->traits.gcov_version == PK_GCOV_WORD_STRINGS ? sizeof(uint32_t) : 1;
    PK_TRY(read_tag(in, PK_GCOV_NAMES_TAG, "the name table"));
    for (uint32_t left = has_summary(decoder) ? pk_read_u32(in) : 0; left && !in->failed; left--)
        pk_read_bytes(in, pk_read_u32(in));
    for (uint32_t left = pk_read_u32(in); left && !in->failed; left--) {
        struct pk_str text, padding;
        pk_str_split(pk_bytes_as_str(pk_read_array(in, pk_read_u32(in), length_unit)), '\0', &text,
                     &padding);
        if (has_summary(decoder))
            pk_read_u32(in);
        uint32_t name;
        PK_TRY(pk_sample_name(decoder->profile, text, &name));
        PK_TRY(pk_vector_push(&decoder->names, name));
    }
    return pk_cursor_check(in, "the name table");
}

static struct pk_error *look_up(const struct pk_sample_decoder *decoder, const struct pk_cursor *in,
                                uint64_t index, uint32_t *name) {
    PK_TRY(pk_cursor_check(in, "a function"));
    if (index >= decoder->names.count)
        return pk_error_damaged(pk_cursor_place(in),
                                "name %" PRIu64 " is past the end of a table of %zu", index,
                                decoder->names.count);
    *name = decoder->names.items[index];
    return NULL;
}

static uint64_t read_site(struct pk_cursor *in) {
    const uint32_t packed = pk_read_u32(in);
    return pk_site(packed >> PK_GCOV_DISCRIMINATOR_BITS, packed & PK_GCOV_LARGEST_DISCRIMINATOR);
}

/* In these two, `node` is PK_NONE for a body that is read only to get past it. */
static struct pk_error *read_line(struct pk_sample_decoder *decoder, struct pk_cursor *in,
                                  uint32_t node, uint64_t *total) {
    const uint64_t site = read_site(in);
    const uint32_t targets = pk_read_u32(in);
    const uint64_t count = pk_read_u64(in);
    *total = pk_saturating_add(*total, count);
    if (node != PK_NONE)
        PK_TRY(pk_sample_add_line(decoder->profile, node, site, count));
    for (uint32_t i = 0; i < targets; i++) {
        const uint32_t histogram = pk_read_u32(in);
        uint32_t callee;
        PK_TRY(look_up(decoder, in, pk_read_u64(in), &callee));
        const uint64_t calls = pk_read_u64(in);
        if (histogram != PK_GCOV_CALL_TARGET)
            return pk_error_damaged(pk_cursor_place(in), "unknown histogram type %" PRIu32,
                                    histogram);
        if (node != PK_NONE)
            PK_TRY(pk_sample_add_call(decoder->profile, node, site, callee, calls));
    }
    return pk_cursor_check(in, "a function");
}

static struct pk_error *read_body(struct pk_sample_decoder *decoder, struct pk_cursor *in,
                                  uint32_t node, unsigned frames, uint64_t *outer_total) {
    const uint32_t lines = pk_read_u32(in);
    const uint32_t inlinees = pk_read_u32(in);
    uint64_t total = 0;
    for (uint32_t i = 0; i < lines; i++)
        PK_TRY(read_line(decoder, in, node, &total));
    for (uint32_t i = 0; i < inlinees; i++) {
        if (frames == PK_SAMPLE_MOST_FRAMES)
            return pk_sample_error_too_deep(pk_cursor_place(in));
        const uint64_t site = read_site(in);
        uint32_t name, inlinee = PK_NONE;
        PK_TRY(look_up(decoder, in, pk_read_u32(in), &name));
        if (node != PK_NONE)
            PK_TRY(
                pk_sample_child(decoder->profile, node, site, name, PK_SAMPLE_INLINED, &inlinee));
        PK_TRY(read_body(decoder, in, inlinee, frames + 1, &total));
    }
    if (node != PK_NONE)
        pk_sample_add_totals(decoder->profile, node, total, 0);
    *outer_total = pk_saturating_add(*outer_total, total);
    return pk_cursor_check(in, "a function");
}

static struct pk_error *read_functions(struct pk_sample_decoder *decoder, struct pk_cursor *in) {
    PK_TRY(read_tag(in, PK_GCOV_FUNCTIONS_TAG, "the functions"));
    for (uint32_t left = pk_read_u32(in); left; left--) {
        const uint64_t head = pk_read_u64(in);
        if (has_summary(decoder))
            pk_read_u64(in); /* When it first ran. */
        uint32_t name, root;
        PK_TRY(look_up(decoder, in, pk_read_u32(in), &name));
        PK_TRY(pk_sample_root(decoder->profile, name, &root));
        pk_sample_add_totals(decoder->profile, root, 0, head);
        /* Each alias of a function repeats its body. In version 3, it is another file's. */
        const bool is_repeat =
            !has_summary(decoder) && decoder->profile->nodes.items[root].total > 0;
        PK_TRY(read_body(decoder, in, is_repeat ? PK_NONE : root, 1, &(uint64_t){0}));
    }
    return pk_cursor_check(in, "the functions");
}

static bool take_tag(struct pk_cursor *in, uint32_t tag) {
    struct pk_cursor ahead = *in;
    if (pk_read_u32(&ahead) != tag)
        return false;
    pk_read_u32(&ahead);
    *in = ahead;
    return true;
}

/* A list of modules may follow, and a working set, which is a summary that we work out again. */
static struct pk_error *skip_trailer(struct pk_cursor *in) {
    const struct pk_place place = pk_cursor_place(in);
    if (take_tag(in, PK_GCOV_MODULES_TAG) && pk_read_u32(in))
        return pk_error_new(PK_ERROR_UNSUPPORTED, place,
                            "write it again with a current create_gcov",
                            "groups of modules, which only LIPO used, are not supported");
    if (take_tag(in, PK_GCOV_WORKING_SET_TAG))
        pk_read_bytes(in, pk_min(PK_GCOV_WORKING_SET_SIZE, pk_cursor_left(in)));
    return pk_cursor_check(in, "the list of modules");
}

static struct pk_error *read_file(struct pk_sample_decoder *decoder) {
    struct pk_cursor in = pk_cursor_over(decoder->path, decoder->file->bytes);
    pk_read_u32(&in); /* The magic number. */
    const uint32_t version = pk_read_u32(&in);
    pk_read_u32(&in); /* A time stamp. */
    PK_TRY(pk_cursor_check(&in, "the header"));
    if (version != VERSION_GOOGLE && (!version || version > PK_GCOV_SUMMARY))
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_at_byte(decoder->path, 4),
                            "write it with create_gcov -gcov_version=2; the .gcda files of "
                            "instrumented programs are not sample profiles",
                            "gcov version %#" PRIx32 " is not supported", version);
    decoder->profile->traits.gcov_version =
        version == VERSION_GOOGLE ? PK_GCOV_WORD_STRINGS : (enum pk_gcov_version)version;
    if (has_summary(decoder))
        PK_TRY(skip_summary(&in));
    PK_TRY(read_names(decoder, &in));
    PK_TRY(read_functions(decoder, &in));
    PK_TRY(skip_trailer(&in));
    return pk_check_profile_end(decoder->path, decoder->file->bytes, pk_cursor_offset(&in));
}

static void describe(struct pk_cursor in, struct pk_writer *out) {
    static const char *const readers[] = {[PK_GCOV_WORD_STRINGS] = "11 and older",
                                          [PK_GCOV_BYTE_STRINGS] = "12 to 15",
                                          [PK_GCOV_SUMMARY] = "16 and later"};
    pk_read_u32(&in);
    const uint32_t version = pk_read_u32(&in);
    if (version && version < PK_COUNT_OF(readers))
        pk_write_format(out, ", version %" PRIu32 ", for GCC %s", version, readers[version]);
}

const struct pk_sample_format pk_gcc_format = {
    {&pk_sample_kind, "a GCC AutoFDO profile", .magics = {PK_GCOV_MAGIC},
     .use = "gcc reads it with -fauto-profile, clang after `profkit merge`", .describe = describe},
    read_file,
    pk_sample_write_gcc,
    PK_ENCODING_GCC,
    "gcc",
    .refuses = PK_SAMPLE_CONTEXTS | PK_SAMPLE_PROBES | PK_SAMPLE_MD5_NAMES | PK_SAMPLE_FS_MARK,
    .loses = PK_SAMPLE_SYMBOLS | PK_SAMPLE_PARTIAL_MARK | PK_SAMPLE_PREINLINING |
             PK_SAMPLE_VTABLE_COUNTS};
