/*
 * perf.data, as the kernel's tools/perf/Documentation/perf.data-file-format.txt describes it: a
 * header, one event's attributes, the records, and then the sections of the features that the
 * header lists. The header holds the size of the records, so it is written last. A
 * pipe cannot be gone back in, so there the attributes and the features come first, as records.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/number.h"
#include "record/clock.h"
#include "record/writer.h"

enum {
    HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    ATTRIBUTES_SIZE = PERF_ATTR_SIZE_VER5,
    RECORDS_OFFSET = HEADER_SIZE + ATTRIBUTES_SIZE + SECTION_SIZE,
    ORIGIN_SIZE = 16,
    BRANCH_SIZE = 24,
    PIPE_HEADER_SIZE = 16,
    RECORD_ATTRIBUTES = 64,
    RECORD_FINISHED_ROUND = 68,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_BRANCH_STACK = 15,
    FEATURE_COMPRESSED = 27,
    FEATURE_CLOCK_DATA = 29,
    /* Even if this much does not shrink, it fits a record. */
    COMPRESSED_PIECE_SIZE = 60 << 10,
    MISC_BUILD_ID_SIZE = 1 << 15,
};

static void write_attributes(const struct pk_burst_writer *writer, struct pk_writer *out) {
    const struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = ATTRIBUTES_SIZE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = writer->period,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       PERF_SAMPLE_BRANCH_STACK | (writer->has_stacks ? PERF_SAMPLE_CALLCHAIN : 0U),
        .branch_sample_type =
            PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    pk_write(out, &event, ATTRIBUTES_SIZE);
}

static void begin_record(struct pk_writer *out, uint32_t type, uint16_t misc, size_t body_size) {
    pk_write_u32(out, type);
    pk_write_u16(out, misc);
    pk_write_u16(out, (uint16_t)(sizeof(struct perf_event_header) + body_size));
}

static void write_task(struct pk_writer *out, struct pk_task_id task) {
    pk_write_u32(out, (uint32_t)task.process);
    pk_write_u32(out, (uint32_t)task.thread);
}

static void write_origin(struct pk_writer *out, struct pk_origin origin) {
    write_task(out, origin.task);
    pk_write_u64(out, origin.time);
}

static size_t padded_size(struct pk_str text) {
    return text.size + 1 + pk_padding_to_8(text.size + 1);
}

static void write_padded(struct pk_writer *out, struct pk_str text) {
    pk_write_str(out, text);
    pk_write_repeated(out, 0, padded_size(text) - text.size);
}

static void write_name(struct pk_burst_writer *writer, struct pk_origin origin, const char *name) {
    struct pk_writer *const out = &writer->spool.pending;
    begin_record(out, PERF_RECORD_COMM, 0, 8 + padded_size(pk_str_of(name)) + ORIGIN_SIZE);
    write_task(out, origin.task);
    write_padded(out, pk_str_of(name));
    write_origin(out, origin);
}

static void write_mapping(struct pk_burst_writer *writer, struct pk_origin origin,
                          const struct pk_region *region) {
    struct pk_writer *const out = &writer->spool.pending;
    begin_record(out, PERF_RECORD_MMAP2,
                 PERF_RECORD_MISC_USER |
                     (region->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
                 64 + padded_size(region->name) + ORIGIN_SIZE);
    write_task(out, origin.task);
    pk_write_u64(out, region->start);
    pk_write_u64(out, region->end - region->start);
    pk_write_u64(out, region->file_offset);
    if (region->build_id.size) {
        pk_write_u32(out, region->build_id.size);
        pk_write(out, region->build_id.bytes, sizeof region->build_id.bytes);
    } else {
        pk_write_u32(out, region->device_major);
        pk_write_u32(out, region->device_minor);
        pk_write_u64(out, region->inode);
        pk_write_u64(out, 0); /* The inode's generation. */
    }
    pk_write_u32(out, PROT_EXEC | (region->is_readable ? PROT_READ : 0U) |
                          (region->is_writable ? PROT_WRITE : 0U));
    pk_write_u32(out, region->is_shared ? MAP_SHARED : MAP_PRIVATE);
    write_padded(out, region->name);
    write_origin(out, origin);
}

/* Neither "predicted" nor "mispredicted" is set, since nobody knows. */
static uint64_t branch_flags(const struct pk_taken *branch) {
    enum { TYPE_SHIFT = 20 };
    static const uint8_t types[] = {
        [PK_TAKEN_CONDITIONAL] = PERF_BR_COND,       [PK_TAKEN_JUMP] = PERF_BR_UNCOND,
        [PK_TAKEN_INDIRECT_JUMP] = PERF_BR_IND,      [PK_TAKEN_CALL] = PERF_BR_CALL,
        [PK_TAKEN_INDIRECT_CALL] = PERF_BR_IND_CALL, [PK_TAKEN_RETURN] = PERF_BR_RET,
    };
    return (uint64_t)types[branch->kind] << TYPE_SHIFT;
}

static void write_sample(struct pk_burst_writer *writer, struct pk_origin origin,
                         const struct pk_recorded_sample *sample) {
    struct pk_writer *const out = &writer->spool.pending;
    const uint64_t address = sample->branches[sample->branch_count - 1].to;
    const size_t chain_length = 2 + sample->caller_count;
    begin_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                 8 + ORIGIN_SIZE + (writer->has_stacks ? 8 + (8 * chain_length) : 0) + 8 +
                     (BRANCH_SIZE * sample->branch_count));
    pk_write_u64(out, address);
    write_origin(out, origin);
    if (writer->has_stacks) {
        pk_write_u64(out, chain_length);
        pk_write_u64(out, PERF_CONTEXT_USER);
        pk_write_u64(out, address);
        for (size_t i = sample->caller_count; i-- > 0;)
            pk_write_u64(out, sample->callers[i].return_address);
    }
    pk_write_u64(out, sample->branch_count);
    for (size_t i = sample->branch_count; i-- > 0;) {
        pk_write_u64(out, sample->branches[i].from);
        pk_write_u64(out, sample->branches[i].to);
        pk_write_u64(out, branch_flags(&sample->branches[i]));
    }
}

/* Tells a reader that it need not hold earlier records back for sorting. */
static void end_burst(struct pk_burst_writer *writer) {
    begin_record(&writer->spool.pending, RECORD_FINISHED_ROUND, 0, 0);
}

/* Readers apply the list by path to the mappings that have no ID of their own. */
static bool has_twin_without_id(const struct pk_burst_writer *writer,
                                const struct pk_mapped_file *file) {
    for (size_t i = 0; i < writer->files.count; i++)
        if (writer->files.items[i].path == file->path && !writer->files.items[i].build_id.size)
            return true;
    return false;
}

static void write_build_ids(const struct pk_burst_writer *writer, struct pk_writer *out) {
    for (size_t i = 0; i < writer->files.count; i++) {
        const struct pk_mapped_file *const file = &writer->files.items[i];
        const struct pk_str path = writer->paths.strings.items[file->path];
        if (!file->build_id.size || has_twin_without_id(writer, file))
            continue;
        begin_record(out, 0, PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE, 28 + padded_size(path));
        pk_write_u32(out, UINT32_MAX); /* The host, as opposed to a virtual machine's process. */
        pk_write(out, file->build_id.bytes, sizeof file->build_id.bytes);
        pk_write_u32(out, file->build_id.size);
        write_padded(out, path);
    }
}

static uint32_t features_of(const struct pk_burst_writer *writer) {
    return (writer->is_stream ? 0 : 1U << FEATURE_BUILD_ID) | 1U << FEATURE_HOSTNAME |
           1U << FEATURE_BRANCH_STACK | (writer->zstd ? 1U << FEATURE_COMPRESSED : 0) |
           1U << FEATURE_CLOCK_DATA;
}

static void write_feature(const struct pk_burst_writer *writer, unsigned feature,
                          struct pk_writer *out) {
    enum { ZSTD = 1 };
    struct utsname system = {0};
    switch (feature) {
    case FEATURE_BUILD_ID:
        write_build_ids(writer, out);
        break;
    case FEATURE_HOSTNAME:
        uname(&system);
        pk_write_u32(out, (uint32_t)padded_size(pk_str_of(system.nodename)));
        write_padded(out, pk_str_of(system.nodename));
        break;
    case FEATURE_COMPRESSED:
        pk_write_u32(out, 0); /* The version. */
        pk_write_u32(out, ZSTD);
        pk_write_u32(out, (uint32_t)writer->compression);
        pk_write_u32(out, 0);                         /* The ratio. */
        pk_write_u32(out, 2 * COMPRESSED_PIECE_SIZE); /* The room that a reader needs. */
        break;
    case FEATURE_CLOCK_DATA:
        pk_write_u32(out, 1); /* The version. */
        pk_write_u32(out, CLOCK_MONOTONIC);
        pk_write_u64(out, writer->start_time_of_day);
        pk_write_u64(out, writer->start_time);
        break;
    default:
        break;
    }
}

/* One zstd stream runs through all the records. Each can be inflated as soon as it is read. */
static void write_compressed(void *zstd, struct pk_bytes records, struct pk_writer *out) {
    uint8_t piece[UINT16_MAX - sizeof(struct perf_event_header)];
    for (size_t at = 0; at < records.size; at += COMPRESSED_PIECE_SIZE) {
        ZSTD_inBuffer plain = {records.data + at, pk_min(records.size - at, COMPRESSED_PIECE_SIZE)};
        ZSTD_outBuffer packed = {piece, sizeof piece};
        if (ZSTD_compressStream2(zstd, &packed, &plain, ZSTD_e_flush) != 0)
            out->failure = ENOMEM;
        begin_record(out, RECORD_COMPRESSED, 0, packed.pos);
        pk_write(out, piece, packed.pos);
    }
}

static struct pk_error *begin_stream(const struct pk_burst_writer *writer, struct pk_writer *out) {
    /* Before Linux 6.6, perf takes the attributes to be as long as its own. */
    enum { PADDING = 24 };
    pk_write_text(out, "PERFILE2");
    pk_write_u64(out, PIPE_HEADER_SIZE);
    begin_record(out, RECORD_ATTRIBUTES, 0, ATTRIBUTES_SIZE + PADDING);
    write_attributes(writer, out);
    pk_write_repeated(out, 0, PADDING);
    for (uint32_t rest = features_of(writer); rest; rest &= rest - 1) {
        const unsigned feature = (unsigned)__builtin_ctz(rest);
        PK_CLEANUP(pk_writer_deinit) struct pk_writer body = {0};
        pk_write_u64(&body, feature);
        write_feature(writer, feature, &body);
        pk_write_repeated(&body, 0, pk_padding_to_8(body.size));
        PK_TRY(pk_writer_flush(&body));
        begin_record(out, RECORD_FEATURE, 0, body.size);
        pk_write(out, body.data, body.size);
    }
    return NULL;
}

static struct pk_error *begin(struct pk_burst_writer *writer) {
    struct pk_writer *const out = &writer->output.writer;
    if (isatty(out->fd))
        return pk_error_new(PK_ERROR_USAGE, pk_in_file(out->path),
                            "name a file with -o, or use --format=perfscript",
                            "perf.data cannot be written to a terminal");
    writer->is_stream = out->fd == STDOUT_FILENO || lseek(out->fd, 0, SEEK_CUR) != 0;
    writer->start_time_of_day = pk_clock_read(CLOCK_REALTIME);
    writer->start_time = pk_now();
    if (writer->compression) {
        if (!(writer->zstd = ZSTD_createCCtx()))
            return pk_error_no_memory();
        ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, writer->compression);
        writer->spool.pack = write_compressed;
        writer->spool.packer = writer->zstd;
    }
    if (writer->is_stream)
        return begin_stream(writer, out);
    pk_write_repeated(out, 0, HEADER_SIZE);
    write_attributes(writer, out);
    pk_write_repeated(out, 0, SECTION_SIZE); /* The only event needs no IDs. */
    return NULL;
}

static void write_section(struct pk_writer *out, uint64_t offset, uint64_t size) {
    pk_write_u64(out, offset);
    pk_write_u64(out, size);
}

static struct pk_error *write_header(const struct pk_writer *file, uint64_t records_end,
                                     uint32_t features) {
    PK_CLEANUP(pk_writer_deinit) struct pk_writer header = {0};
    pk_write_text(&header, "PERFILE2");
    pk_write_u64(&header, HEADER_SIZE);
    pk_write_u64(&header, ATTRIBUTES_SIZE + SECTION_SIZE);
    write_section(&header, HEADER_SIZE, ATTRIBUTES_SIZE + SECTION_SIZE);
    write_section(&header, RECORDS_OFFSET, records_end - RECORDS_OFFSET);
    write_section(&header, 0, 0); /* Event types, long unused. */
    pk_write_u64(&header, features);
    pk_write_repeated(&header, 0, HEADER_SIZE - header.size);
    PK_TRY(pk_writer_flush(&header));
    if (pwrite(file->fd, header.data, header.size, 0) != HEADER_SIZE)
        return pk_error_system(errno, file->path, "write");
    return NULL;
}

static struct pk_error *end(struct pk_burst_writer *writer) {
    if (writer->is_stream)
        return NULL;
    struct pk_writer *const out = &writer->output.writer;
    const uint32_t features = features_of(writer);
    const uint64_t records_end = pk_writer_position(out);
    const uint64_t table_end =
        records_end + (SECTION_SIZE * (uint64_t)__builtin_popcount(features));
    PK_CLEANUP(pk_writer_deinit) struct pk_writer sections = {0};
    for (uint32_t rest = features; rest; rest &= rest - 1) {
        const size_t start = sections.size;
        write_feature(writer, (unsigned)__builtin_ctz(rest), &sections);
        write_section(out, table_end + start, sections.size - start);
    }
    PK_TRY(pk_writer_flush(&sections));
    pk_write(out, sections.data, sections.size);
    PK_TRY(pk_writer_flush(out));
    return write_header(out, records_end, features);
}

const struct pk_burst_encoder pk_perf_data_encoder = {begin,        write_name, write_mapping,
                                                      write_sample, end_burst,  end};
