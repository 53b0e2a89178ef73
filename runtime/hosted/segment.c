#include "runtime/hosted/segment.h"

#include <errno.h>
#include <string.h>

#include "runtime/core/merge.h"
#include "runtime/core/module.h"
#include "runtime/hosted/output.h"

#define MARK_TAG (UINT64_C(0x706b) << 48)
#define MARK_TAG_MASK (UINT64_C(0xffff) << 48)
#define MARK_VACANT UINT64_C(1)
enum { MARK_SIZE = 8, OWNER_AND_MARK_SIZE = 16, GROWTH_ROOM = 64 * 1024 };

static uint8_t first_page[PK_RT_LARGEST_PAGE] __attribute__((aligned(PK_RT_LARGEST_PAGE)));

static uint64_t mark_for(const struct pk_rt_segment *segment) {
    return MARK_TAG | segment->length | (segment->is_vacant ? MARK_VACANT : 0);
}

bool pk_rt_segment_parse(struct pk_rt_segment *segment, struct pk_rt_span file, size_t start) {
    const struct pk_rt_span bytes = pk_rt_skip(file, start);
    *segment = (struct pk_rt_segment){.start = start, .header = bytes.data};
    struct pk_rt_profile *const profile = &segment->profile;
    if (start % 8 || !pk_rt_profile_parse(profile, bytes))
        return false;
    const bool has_gap = profile->counters.data - (profile->records.data + profile->records.size) >=
                         OWNER_AND_MARK_SIZE;
    const uint64_t mark = has_gap ? pk_load64(profile->counters.data - MARK_SIZE, false) : 0;
    const size_t fixed_size = (size_t)(profile->values.data - bytes.data);
    segment->is_marked = (mark & MARK_TAG_MASK) == MARK_TAG;
    if (!segment->is_marked) {
        const bool is_sound = pk_rt_profile_parse_values(profile);
        segment->length = fixed_size + profile->values.size;
        return is_sound;
    }
    const uint64_t length = mark & ~(MARK_TAG_MASK | MARK_VACANT);
    if (length < fixed_size || length > bytes.size || length % 8)
        return false;
    segment->length = (size_t)length;
    segment->is_vacant = mark & MARK_VACANT;
    segment->owner = pk_load64(profile->counters.data - OWNER_AND_MARK_SIZE, false);
    profile->values.size = segment->length - fixed_size;
    return true;
}

void pk_rt_segment_set_owner(struct pk_rt_span bytes, uint64_t owner) {
    struct pk_rt_profile profile;
    if (pk_rt_profile_parse(&profile, bytes))
        pk_store64(profile.counters.data - OWNER_AND_MARK_SIZE, owner, false);
}

struct pk_rt_plan pk_rt_segment_plan(const struct pk_rt_profile *profile) {
    return pk_rt_plan_for(profile, pk_rt_page_size(), OWNER_AND_MARK_SIZE);
}

size_t pk_rt_segment_length_for(const struct pk_rt_profile *profile, size_t values_size) {
    const size_t tail = pk_rt_names_size(profile) + values_size;
    return pk_rt_round_up(pk_rt_segment_plan(profile).tail +
                              (values_size ? 2 * tail + values_size / 2 + GROWTH_ROOM : tail),
                          pk_rt_page_size());
}

static int write_first_page(int fd, const struct pk_rt_segment *segment) {
    return pk_rt_write_at(fd, first_page, pk_rt_page_size(), segment->start);
}

/* A cover with no records, whose padding spans the segment. Returns where its counters are. */
static size_t make_empty_cover(const struct pk_rt_profile *cover, size_t length,
                               const struct pk_value_sink *sink) {
    struct pk_rt_plan plan = pk_rt_plan_for(cover, 8, 0);
    plan.counters = pk_rt_page_size();
    plan.bitmap = plan.tail = length;
    pk_rt_write_header(cover, plan, sink);
    return plan.counters;
}

/* The same, with one function that never ran, whose value block spans the segment. */
static size_t make_cover_with_record(struct pk_rt_profile cover, size_t length,
                                     const struct pk_value_sink *sink) {
    uint8_t names[] = "\x10\0__profkit_vacant", record[UINT8_MAX] = {0}, counter[8] = {0};
    pk_store64(record + PK_RAW_RECORD_NAME_MD5, UINT64_C(0x430d821f89ad70a9), false);
    pk_store32(record + cover.fields->counter_count, 1, false);
    pk_store16(record + cover.fields->site_counts, 1, false);
    cover.record_count = 1;
    cover.records = (struct pk_rt_span){record, cover.fields->size};
    cover.counters = (struct pk_rt_span){counter, pk_rt_counter_size(&cover)};
    cover.names = (struct pk_rt_span){names, sizeof names - 1};
    const struct pk_rt_plan plan = pk_rt_plan_for(&cover, 8, OWNER_AND_MARK_SIZE);
    const uint32_t block[] = {(uint32_t)(length - plan.tail - pk_rt_names_size(&cover)), 1,
                              PK_VALUE_CALL_TARGET, 1};
    pk_rt_write_without_values(&cover, plan, sink);
    sink->write(sink->context, block, sizeof block);
    return plan.counters;
}

static int write_cover(int fd, const struct pk_rt_segment *segment,
                       const struct pk_rt_profile *module) {
    struct pk_rt_span page = {first_page, pk_rt_page_size()};
    memset(page.data, 0, page.size);
    struct pk_rt_profile cover = {module->version, module->layout, module->fields,
                                  .build_id = module->build_id};
    /* Records that come from the binary will want their counters. */
    if (!module->record_count && segment->length > page.size)
        cover.counters.size = module->counters.size;
    const struct pk_value_sink sink = pk_rt_memory_sink(&page);
    const size_t counters = pk_rt_cover_is_invisible(module)
                                ? make_empty_cover(&cover, segment->length, &sink)
                                : make_cover_with_record(cover, segment->length, &sink);
    pk_store64(first_page + counters - MARK_SIZE, mark_for(segment) | MARK_VACANT, false);
    return write_first_page(fd, segment);
}

int pk_rt_segment_append(int fd, struct pk_rt_segment *segment,
                         const struct pk_rt_profile *module) {
    /* A file may end in zeros but not start with them, so a short cover comes first. */
    const struct pk_rt_segment stub = {segment->start, pk_rt_page_size()};
    PK_RT_TRY(write_cover(fd, &stub, module));
    PK_RT_TRY(pk_rt_resize(fd, segment->start + segment->length));
    return pk_rt_segment_vacate(fd, segment, module);
}

int pk_rt_segment_vacate(int fd, struct pk_rt_segment *segment,
                         const struct pk_rt_profile *module) {
    PK_RT_TRY(write_cover(fd, segment, module));
    segment->is_vacant = true;
    return 0;
}

static bool write_roomy_blocks(const struct pk_rt_contents *contents,
                               const struct pk_value_sink *sink) {
    const struct pk_rt_profile *const profile = contents->values->profile;
    for (size_t i = 0; pk_rt_module_sites() && i < profile->record_count; i++) {
        const uint8_t *const record = pk_rt_record(profile, i);
        const size_t sites = pk_rt_all_sites(profile, record);
        if (!sites)
            continue;
        const size_t room = sites * contents->spare_values_per_site * sizeof(struct pk_value);
        const uint32_t header[] = {(uint32_t)(pk_rt_block_size(contents->values, i) + room),
                                   pk_rt_kinds_with_sites(profile, record)};
        if (!sink->write(sink->context, header, sizeof header) ||
            !pk_rt_write_block_body(contents->values, i, sink) || !pk_rt_write_zeros(sink, room))
            return false;
    }
    return true;
}

static int write_contents(int fd, const struct pk_rt_segment *segment,
                          const struct pk_rt_contents *contents,
                          const struct pk_rt_profile *profile, bool is_new) {
    const size_t page = pk_rt_page_size();
    struct pk_rt_output output = {fd, segment->start + page, {first_page, page}};
    const struct pk_value_sink sink = pk_rt_output_sink(&output);
    const struct pk_rt_plan plan = pk_rt_segment_plan(profile);
    const struct pk_rt_span records = profile->records;
    const uint64_t mark = mark_for(segment);
    /* The zeros are written out too: a store to a mapped hole could find the disk full. */
    if (pk_rt_write_header(profile, plan, &sink) &&
        (!records.size || sink.write(sink.context, records.data, records.size)) &&
        pk_rt_write_zeros(&sink, plan.counters - MARK_SIZE - plan.records - records.size) &&
        sink.write(sink.context, &mark, sizeof mark) && pk_rt_write_counts(profile, plan, &sink) &&
        pk_rt_write_names(profile, &sink) && write_roomy_blocks(contents, &sink) && !is_new)
        pk_rt_write_zeros(&sink,
                          segment->start + segment->length - output.offset - output.buffered);
    PK_RT_TRY(pk_rt_output_flush(&output));
    return write_first_page(fd, segment);
}

int pk_rt_segment_fill(int fd, const struct pk_rt_segment *segment,
                       const struct pk_rt_contents *contents, bool is_new) {
    struct pk_rt_profile profile = *contents->values->profile;
    if (!is_new)
        PK_RT_TRY(write_cover(fd, segment, &profile));
    struct pk_rt_span blank = {0};
    if (contents->has_blank_counts) {
        if (!(blank = pk_rt_get_memory(profile.counters.size + profile.bitmap.size)).data)
            return ENOMEM;
        profile.counters.data = blank.data;
        profile.bitmap.data = blank.data + profile.counters.size;
        pk_rt_clear_counts(&profile);
    }
    const int error = write_contents(fd, segment, contents, &profile, is_new);
    pk_rt_put_memory(blank);
    return error;
}

int pk_rt_segment_resize(int fd, struct pk_rt_segment *segment, size_t length) {
    const bool is_growing = length > segment->length;
    if (is_growing)
        PK_RT_TRY(pk_rt_resize(fd, segment->start + length));
    segment->length = length;
    const uint64_t mark = mark_for(segment);
    const size_t counters = (size_t)(segment->profile.counters.data - segment->header);
    PK_RT_TRY(pk_rt_write_at(fd, &mark, sizeof mark, segment->start + counters - MARK_SIZE));
    return is_growing ? 0 : pk_rt_resize(fd, segment->start + length);
}
