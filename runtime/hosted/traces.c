#include "runtime/hosted/traces.h"

#include <errno.h>
#include <string.h>

#include "runtime/core/module.h"
#include "runtime/hosted/output.h"

bool pk_rt_has_trace(const struct pk_rt_profile *profile) {
    for (size_t i = 0; profile->version & PK_VARIANT_TEMPORAL && i < profile->record_count; i++)
        if (pk_rt_timestamp_of(profile, i))
            return true;
    return false;
}

static size_t row_offset(unsigned row) {
    return (size_t)pk_box_row_offset(pk_rt_module()->profile->record_count, row);
}

static bool is_modules_box(const struct pk_rt_file *file, size_t offset) {
    if (!offset || offset > file->bytes.size ||
        row_offset(PK_BOX_TRACES + 1) > file->bytes.size - offset)
        return false;
    struct pk_trace_box box;
    memcpy(&box, file->bytes.data + offset, sizeof box);
    return box.fingerprint == pk_rt_module_fingerprint() && box.spare_row <= PK_BOX_TRACES;
}

static int make_box(struct pk_rt_file *file, size_t *offset) {
    const struct pk_rt_profile *const module = pk_rt_module()->profile;
    const size_t page = pk_rt_page_size();
    struct pk_rt_segment segment;
    PK_RT_TRY(pk_rt_file_append(file, pk_rt_round_up(page + row_offset(PK_BOX_TRACES + 1), page),
                                &segment));
    struct pk_trace_box box = {pk_rt_module_fingerprint(), module->record_count,
                               .spare_row = PK_BOX_TRACES};
    for (unsigned i = 0; i < PK_BOX_TRACES; i++)
        box.row_of[i] = (uint8_t)i;
    struct pk_rt_output output = {file->fd, segment.start + page};
    const struct pk_value_sink sink = pk_rt_output_sink(&output);
    sink.write(sink.context, &box, sizeof box);
    for (size_t i = 0; i < module->record_count; i++)
        sink.write(sink.context, pk_rt_record(module, i) + PK_RAW_RECORD_NAME_MD5,
                   sizeof(uint64_t));
    PK_RT_TRY(pk_rt_output_flush(&output));
    PK_RT_TRY(pk_rt_file_view(file, segment.start, &segment));
    pk_rt_set_owner(&segment.profile, PK_POOL_BOX_TAG | page);
    *offset = segment.start + page;
    return 0;
}

int pk_rt_traces_find_box(struct pk_rt_file *file, size_t *box) {
    if (is_modules_box(file, *box))
        return 0;
    PK_RT_TRY(pk_rt_file_scan(file));
    for (const struct pk_rt_segment *segment = file->segments; segment; segment = segment->next) {
        *box = segment->start + (size_t)(segment->owner & ~PK_POOL_TAG_MASK);
        if (pk_pool_has_tag(segment->owner, PK_POOL_BOX_TAG) && is_modules_box(file, *box))
            return 0;
    }
    *box = 0;
    return make_box(file, box);
}

/* The nth trace takes a place at random among n, and only the first hundred places are kept. */
static uint64_t place_for(const struct pk_trace_box *box) {
    if (box->seen < PK_BOX_TRACES)
        return box->seen;
    uint64_t random = box->fingerprint + pk_rt_hash(box->seen);
    for (int round = 0; round < 2; round++)
        random = pk_rt_hash(random ^ random >> 32);
    return (random >> 16) % (box->seen + 1);
}

static int write_row(int fd, size_t offset, const struct pk_rt_profile *profile) {
    struct pk_rt_output output = {fd, offset};
    const struct pk_value_sink sink = pk_rt_output_sink(&output);
    for (size_t i = 0; i < profile->record_count; i++) {
        const uint32_t stamp = (uint32_t)pk_rt_timestamp_of(profile, i);
        sink.write(sink.context, &stamp, sizeof stamp);
    }
    return pk_rt_output_flush(&output);
}

int pk_rt_traces_add(struct pk_rt_change *change, size_t offset,
                     const struct pk_rt_profile *profile) {
    if (!pk_rt_has_trace(profile))
        return 0;
    uint8_t *const stored = change->file->bytes.data + offset;
    struct pk_trace_box box;
    memcpy(&box, stored, sizeof box);
    const uint64_t place = place_for(&box);
    if (place < PK_BOX_TRACES) {
        const uint8_t row = box.spare_row;
        PK_RT_TRY(write_row(change->file->fd, offset + row_offset(row), profile));
        box.spare_row = box.row_of[place];
        box.row_of[place] = row;
    }
    box.seen++;
    memcpy(pk_rt_change_add(change, stored, sizeof box), &box, sizeof box);
    return 0;
}
