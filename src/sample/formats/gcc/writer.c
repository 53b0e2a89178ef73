#include "sample/formats/gcc/layout.h"
#include "sample/measure.h"

/* GCC keeps a count in 61 bits, of which the largest value means that it is unknown. */
#define LARGEST_COUNT ((UINT64_C(1) << 61) - 2)

#define NO_FILE UINT32_MAX

struct gcc_writer {
    struct pk_sample_encoder encoder;
    enum pk_gcov_version version;
    struct pk_writer section;
    struct pk_map targets; /* Of the line being written. */
};

static void gcc_writer_deinit(struct gcc_writer *writer) {
    pk_sample_encoder_deinit(&writer->encoder);
    pk_writer_deinit(&writer->section);
    pk_map_deinit(&writer->targets);
}

static void write_count(struct pk_writer *out, uint64_t count) {
    pk_write_u64(out, pk_min(count, LARGEST_COUNT));
}

/* GCC aborts when it looks up name 0, so that one is left empty. */
static uint32_t name_number(const struct gcc_writer *writer, uint32_t name) {
    return writer->encoder.name_places[name] + 1;
}

static void write_name(struct gcc_writer *writer, struct pk_str name) {
    const size_t unit = writer->version == PK_GCOV_WORD_STRINGS ? sizeof(uint32_t) : 1;
    const size_t length = (name.size / unit) + 1;
    pk_write_u32(&writer->section, (uint32_t)length);
    pk_write_str(&writer->section, name);
    pk_write_repeated(&writer->section, 0, (length * unit) - name.size);
    /* Without a file, a name stands for every function so named. */
    if (writer->version == PK_GCOV_SUMMARY)
        pk_write_u32(&writer->section, NO_FILE);
}

static void write_names(struct gcc_writer *writer) {
    const struct pk_sample_encoder *const encoder = &writer->encoder;
    if (writer->version == PK_GCOV_SUMMARY)
        pk_write_u32(&writer->section, 0); /* The number of files. */
    pk_write_u32(&writer->section, (uint32_t)encoder->used_names.count + 1);
    write_name(writer, pk_str_of(""));
    for (size_t i = 0; i < encoder->used_names.count; i++)
        write_name(writer, pk_sample_name_text(encoder->profile, encoder->used_names.items[i]));
}

static struct pk_error *write_site(struct pk_writer *out, uint64_t site) {
    if (pk_site_discriminator(site) > PK_GCOV_LARGEST_DISCRIMINATOR)
        return pk_error_new(PK_ERROR_UNSUPPORTED, PK_NOWHERE, "profile a binary that GCC built",
                            "GCC's format cannot hold the discriminator %u",
                            pk_site_discriminator(site));
    pk_write_u32(out,
                 pk_site_line(site) << PK_GCOV_DISCRIMINATOR_BITS | pk_site_discriminator(site));
    return NULL;
}

/* Before version 3, GCC ignores the discriminators of lines, and keeps whichever count came last.
 */
static uint64_t line_site(const struct gcc_writer *writer, uint64_t site) {
    return writer->version == PK_GCOV_SUMMARY ? site : pk_site(pk_site_line(site), 0);
}

/* Takes the rows that GCC sees as one line off `lines` and `calls`. */
static struct pk_error *write_line(struct gcc_writer *writer, struct pk_sample_rows *lines,
                                   struct pk_sample_rows *calls) {
    const uint64_t site = line_site(writer, lines->items->site);
    uint64_t count = 0;
    pk_map_deinit(&writer->targets);
    for (; lines->count && line_site(writer, lines->items->site) == site;
         lines->items++, lines->count--) {
        count = pk_max(count, lines->items->count);
        const struct pk_sample_rows here = pk_sample_take_site(calls, lines->items->site);
        for (size_t i = 0; i < here.count; i++)
            PK_TRY(pk_map_add(&writer->targets, here.items[i].name, here.items[i].count));
    }
    struct pk_writer *const out = &writer->section;
    PK_TRY(write_site(out, site));
    pk_write_u32(out, (uint32_t)writer->targets.pairs.count);
    write_count(out, count);
    for (size_t i = 0; i < writer->targets.pairs.count; i++) {
        pk_write_u32(out, PK_GCOV_CALL_TARGET);
        pk_write_u64(out, name_number(writer, (uint32_t)writer->targets.pairs.items[i].key));
        write_count(out, writer->targets.pairs.items[i].value);
    }
    return NULL;
}

static struct pk_error *write_instance(struct gcc_writer *writer, uint32_t node) {
    const struct pk_sample *const profile = writer->encoder.profile;
    struct pk_sample_rows lines = pk_sample_rows(profile, PK_SAMPLE_LINES, node);
    struct pk_sample_rows calls = pk_sample_rows(profile, PK_SAMPLE_CALLS, node);
    const struct pk_sample_nodes inlinees = pk_sample_inlinees(profile, node);
    uint32_t line_count = 0;
    for (size_t i = 0; i < lines.count; i++)
        line_count += !i || line_site(writer, lines.items[i].site) !=
                                line_site(writer, lines.items[i - 1].site);
    pk_write_u32(&writer->section, name_number(writer, profile->nodes.items[node].name));
    pk_write_u32(&writer->section, line_count);
    pk_write_u32(&writer->section, (uint32_t)inlinees.count);
    while (lines.count)
        PK_TRY(write_line(writer, &lines, &calls));
    for (size_t i = 0; i < inlinees.count; i++) {
        PK_TRY(write_site(&writer->section, profile->nodes.items[inlinees.items[i]].site));
        PK_TRY(write_instance(writer, inlinees.items[i]));
    }
    return NULL;
}

static struct pk_error *write_functions(struct gcc_writer *writer) {
    const struct pk_sample *const profile = writer->encoder.profile;
    pk_write_u32(&writer->section, (uint32_t)profile->functions.count);
    for (size_t i = 0; i < profile->functions.count; i++) {
        write_count(&writer->section, profile->nodes.items[profile->functions.items[i]].head);
        if (writer->version == PK_GCOV_SUMMARY)
            pk_write_u64(&writer->section, 0); /* When it first ran: unknown. */
        PK_TRY(write_instance(writer, profile->functions.items[i]));
    }
    return NULL;
}

static struct pk_error *write_summary(const struct pk_sample *profile, struct pk_writer *out) {
    PK_CLEANUP(pk_summary_deinit) struct pk_summary summary = {0};
    PK_TRY(pk_sample_summarize(profile, false, &summary));
    pk_write_u32(out, PK_GCOV_SUMMARY_TAG);
    const uint64_t figures[] = {summary.total,  summary.max_count, summary.max_function_count,
                                summary.counts, summary.functions, summary.entries.count};
    for (size_t i = 0; i < PK_COUNT_OF(figures); i++)
        write_count(out, figures[i]);
    for (size_t i = 0; i < summary.entries.count; i++) {
        pk_write_u32(out, (uint32_t)summary.entries.items[i].cutoff);
        write_count(out, summary.entries.items[i].min_count);
        write_count(out, summary.entries.items[i].count_of_counts);
    }
    return NULL;
}

/* Writes `section` under its tag and its length in words, and empties it. */
static struct pk_error *end_section(struct gcc_writer *writer, uint32_t tag,
                                    struct pk_writer *out) {
    PK_TRY(pk_writer_flush(&writer->section));
    pk_write_u32(out, tag);
    pk_write_u32(out, (uint32_t)((writer->section.size + 3) / sizeof(uint32_t)));
    pk_write(out, writer->section.data, writer->section.size);
    writer->section.size = 0;
    return NULL;
}

struct pk_error *pk_sample_write_gcc(const struct pk_sample *profile,
                                     const struct pk_sample_write_options *options,
                                     struct pk_writer *out) {
    PK_CLEANUP(gcc_writer_deinit) struct gcc_writer writer = {{profile, options}};
    writer.version = options->gcov_version ? options->gcov_version : profile->traits.gcov_version;
    if (!writer.version)
        writer.version = PK_GCOV_BYTE_STRINGS;
    PK_TRY(pk_sample_encoder_init(&writer.encoder));
    pk_write_text(out, PK_GCOV_MAGIC);
    pk_write_u32(out, writer.version);
    pk_write_u32(out, 0); /* A time stamp. */
    if (writer.version == PK_GCOV_SUMMARY)
        PK_TRY(write_summary(profile, out));
    write_names(&writer);
    PK_TRY(end_section(&writer, PK_GCOV_NAMES_TAG, out));
    PK_TRY(write_functions(&writer));
    PK_TRY(end_section(&writer, PK_GCOV_FUNCTIONS_TAG, out));
    pk_write_u32(&writer.section, 0); /* The number of modules. */
    PK_TRY(end_section(&writer, PK_GCOV_MODULES_TAG, out));
    /* GCC 9 and later do not read the working set, but AutoFDO's tools want one. */
    pk_write_repeated(&writer.section, 0, PK_GCOV_WORKING_SET_SIZE);
    return end_section(&writer, PK_GCOV_WORKING_SET_TAG, out);
}
