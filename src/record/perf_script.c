/* The text of `perf script --show-mmap-events -F ip,brstack`, which llvm-profgen reads. */
#include <inttypes.h>

#include "record/writer.h"

static void write_mapping(struct pk_burst_writer *writer, struct pk_origin origin,
                          const struct pk_region *region) {
    struct pk_writer *const out = &writer->spool.pending;
    pk_write_format(out, "PERF_RECORD_MMAP2 %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64 " ",
                    origin.task.process, origin.task.thread, region->start,
                    region->end - region->start, region->file_offset);
    if (region->build_id.size) {
        pk_write_char(out, '<');
        for (size_t i = 0; i < region->build_id.size; i++)
            pk_write_format(out, "%02x", region->build_id.bytes[i]);
        pk_write_char(out, '>');
    } else {
        pk_write_format(out, "%02x:%02x %" PRIu64 " 0", region->device_major, region->device_minor,
                        region->inode);
    }
    pk_write_format(out, "]: %c%cx%c ", region->is_readable ? 'r' : '-',
                    region->is_writable ? 'w' : '-', region->is_shared ? 's' : 'p');
    pk_write_str(out, region->name);
    pk_write_char(out, '\n');
}

static void write_address(struct pk_writer *out, char before, uint64_t address) {
    pk_write_char(out, before);
    pk_write_repeated(out, ' ', (size_t)__builtin_clzll(address | 1) / 4);
    pk_write_hex(out, address);
}

static void write_sample(struct pk_burst_writer *writer, struct pk_origin origin,
                         const struct pk_recorded_sample *sample) {
    (void)origin;
    struct pk_writer *const out = &writer->spool.pending;
    const uint64_t address = sample->branches[sample->branch_count - 1].to;
    if (writer->has_stacks) {
        write_address(out, '\t', address);
        pk_write_char(out, '\n');
        for (size_t i = sample->caller_count; i-- > 0;) {
            write_address(out, '\t', sample->callers[i].return_address);
            pk_write_char(out, '\n');
        }
    } else {
        write_address(out, ' ', address);
    }
    for (size_t i = sample->branch_count; i-- > 0;) {
        pk_write_text(out, " 0x");
        pk_write_hex(out, sample->branches[i].from);
        pk_write_text(out, "/0x");
        pk_write_hex(out, sample->branches[i].to);
        pk_write_text(out, "/-/-/-/0 "); /* Prediction, transaction, abort and cycles. */
    }
    pk_write_text(out, writer->has_stacks ? "\n\n" : "\n");
}

const struct pk_burst_encoder pk_perf_script_encoder = {.mapping = write_mapping,
                                                        .sample = write_sample};
