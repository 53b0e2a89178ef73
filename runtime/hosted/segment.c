#include "runtime/hosted/segment.h"

#include <errno.h>
#include <string.h>

#include "runtime/core/module.h"
#include "runtime/hosted/bounds.h"
#include "runtime/hosted/output.h"

enum { GROWTH_ROOM = 64 * 1024 };
#define VACANT_NAME_MD5 UINT64_C(0x430d821f89ad70a9)

static uint8_t first_page[PK_RT_LARGEST_PAGE] __attribute__((aligned(PK_RT_LARGEST_PAGE)));

static uint64_t mark_for(const struct pk_rt_segment *segment) {
    return PK_POOL_MARK_TAG | segment->length | (segment->is_vacant ? PK_POOL_MARK_VACANT : 0);
}

static size_t gap_size(const struct pk_rt_profile *profile) {
    return (size_t)(profile->counters.data - profile->records.data) - profile->records.size;
}

bool pk_rt_segment_parse(struct pk_rt_segment *segment, struct pk_rt_span file, size_t start) {
    const struct pk_rt_span bytes = pk_rt_skip(file, start);
    *segment = (struct pk_rt_segment){.start = start, .header = bytes.data};
    struct pk_rt_profile *const profile = &segment->profile;
    if (start % 8 || !pk_rt_profile_parse(profile, bytes))
        return false;
    const bool has_gap = gap_size(profile) >= PK_POOL_OWNER_AT;
    const uint64_t mark = has_gap ? pk_load64(profile->counters.data - PK_POOL_MARK_AT, false) : 0;
    const size_t fixed_size = (size_t)(profile->values.data - bytes.data);
    segment->is_marked = pk_pool_has_tag(mark, PK_POOL_MARK_TAG);
    if (!segment->is_marked) {
        const bool is_sound = pk_rt_profile_parse_values(profile);
        segment->length = fixed_size + profile->values.size;
        return is_sound;
    }
    const uint64_t length = mark & ~(PK_POOL_TAG_MASK | PK_POOL_MARK_VACANT);
    if (length < fixed_size || length > bytes.size || length % 8)
        return false;
    segment->length = (size_t)length;
    segment->is_vacant = mark & PK_POOL_MARK_VACANT;
    segment->owner = pk_rt_owner_of(profile);
    profile->values.size = segment->length - fixed_size;
    return true;
}

uint64_t pk_rt_owner_of(const struct pk_rt_profile *profile) {
    return pk_load64(profile->counters.data - PK_POOL_OWNER_AT, false);
}

void pk_rt_set_owner(const struct pk_rt_profile *profile, uint64_t owner) {
    pk_store64(profile->counters.data - PK_POOL_OWNER_AT, owner, false);
}

enum { JOURNAL_AT = PK_POOL_OWNER_AT + PK_RT_JOURNAL_SIZE };

size_t pk_rt_segment_journal(const struct pk_rt_segment *segment) {
    if (gap_size(&segment->profile) < JOURNAL_AT)
        return 0;
    return segment->start + (size_t)(segment->profile.counters.data - segment->header) - JOURNAL_AT;
}

bool pk_rt_children_inherit(void) {
    return pk_rt_has_coverage_mapping() &&
           !(pk_rt_module()->profile->version & (PK_VARIANT_IR | PK_VARIANT_BYTE_COVERAGE));
}

size_t pk_rt_inheritance_size(void) {
    const struct pk_rt_profile *const module = pk_rt_module()->profile;
    return pk_rt_children_inherit() && module->record_count ? module->counters.size : 0;
}

struct pk_rt_plan pk_rt_segment_plan(const struct pk_rt_profile *profile) {
    return pk_rt_plan_for(profile, pk_rt_page_size(), pk_rt_inheritance_size() + JOURNAL_AT);
}

size_t pk_rt_segment_length_for(const struct pk_rt_profile *profile, size_t values_size) {
    const size_t tail = pk_rt_names_size(profile) + values_size;
    return pk_rt_round_up(pk_rt_segment_plan(profile).tail +
                              (values_size ? 2 * tail + values_size / 2 + GROWTH_ROOM : tail),
                          pk_rt_page_size());
}

/* Room for values yet to come: plenty for a small module, and a little for any. */
static size_t spare_size_per_site(const struct pk_rt_contents *contents) {
    enum { SPARE_IN_ALL = 8192, FEWEST = 4 };
    if (!contents->has_spare_room || !pk_rt_module_sites())
        return 0;
    size_t share = SPARE_IN_ALL / pk_rt_module_sites();
    share = share < FEWEST ? FEWEST : share;
    return sizeof(struct pk_value) *
           (share > PK_MOST_VALUES_PER_SITE ? PK_MOST_VALUES_PER_SITE : share);
}

size_t pk_rt_contents_choose(const struct pk_rt_contents *contents) {
    const size_t sites = pk_rt_module_sites();
    size_t budget = SIZE_MAX;
    const size_t size = sites ? pk_rt_choose_all_values(contents->values, &budget) : 0;
    return pk_rt_segment_length_for(contents->values->profile,
                                    size + sites * spare_size_per_site(contents));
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
    pk_store64(record + PK_RAW_RECORD_NAME_MD5, VACANT_NAME_MD5, false);
    pk_store32(record + cover.fields->counter_count, 1, false);
    pk_store16(record + cover.fields->site_counts, 1, false);
    cover.record_count = 1;
    cover.records = (struct pk_rt_span){record, cover.fields->size};
    cover.counters = (struct pk_rt_span){counter, pk_rt_counter_size(&cover)};
    cover.names = (struct pk_rt_span){names, sizeof names - 1};
    const struct pk_rt_plan plan = pk_rt_plan_for(&cover, 8, PK_POOL_OWNER_AT);
    const uint32_t block[] = {(uint32_t)(length - plan.tail - pk_rt_names_size(&cover)),
                              1,
                              PK_VALUE_CALL_TARGET,
                              1,
                              0,
                              0};
    pk_rt_write_without_values(&cover, plan, sink);
    sink->write(sink->context, block, sizeof block);
    return plan.counters;
}

struct pk_rt_cover pk_rt_segment_cover(const struct pk_rt_segment *segment,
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
    pk_store64(first_page + counters - PK_POOL_MARK_AT, mark_for(segment) | PK_POOL_MARK_VACANT,
               false);
    return (struct pk_rt_cover){first_page, (size_t)(page.data - first_page),
                                counters - PK_POOL_OWNER_AT};
}

bool pk_rt_segment_has_visible_cover(const struct pk_rt_segment *segment) {
    return segment->is_vacant && segment->profile.record_count &&
           pk_load64(segment->profile.records.data, false) == VACANT_NAME_MD5;
}

static int write_cover(int fd, const struct pk_rt_segment *segment,
                       const struct pk_rt_profile *module) {
    pk_rt_segment_cover(segment, module);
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
    const size_t spare = spare_size_per_site(contents);
    for (size_t i = 0; pk_rt_module_sites() && i < profile->record_count; i++) {
        const uint8_t *const record = pk_rt_record(profile, i);
        const size_t sites = pk_rt_all_sites(profile, record);
        if (!sites)
            continue;
        const size_t room = sites * spare;
        const uint32_t header[] = {(uint32_t)(pk_rt_block_size(contents->values, i) + room),
                                   pk_rt_kinds_with_sites(profile, record)};
        if (!sink->write(sink->context, header, sizeof header) ||
            !pk_rt_write_block_body(contents->values, i, sink) || !pk_rt_write_zeros(sink, room))
            return false;
    }
    return true;
}

static bool write_blank_counts(const struct pk_rt_profile *profile, struct pk_rt_plan plan,
                               const struct pk_value_sink *sink) {
    uint8_t blank[256];
    memset(blank, pk_rt_blank_byte(profile), sizeof blank);
    for (size_t left = profile->counters.size, size; left; left -= size)
        if (!sink->write(sink->context, blank, size = left < sizeof blank ? left : sizeof blank))
            return false;
    return pk_rt_write_zeros(sink, plan.tail - plan.counters - profile->counters.size);
}

int pk_rt_segment_fill(int fd, const struct pk_rt_segment *segment,
                       const struct pk_rt_contents *contents, bool is_new) {
    const struct pk_rt_profile *const profile = contents->values->profile;
    if (!is_new)
        PK_RT_TRY(write_cover(fd, segment, profile));
    const size_t page = pk_rt_page_size();
    struct pk_rt_output output = {fd, segment->start + page, {first_page, page}};
    const struct pk_value_sink sink = pk_rt_output_sink(&output);
    const struct pk_rt_plan plan = pk_rt_segment_plan(profile);
    const struct pk_rt_span records = profile->records;
    const uint64_t words[] = {0, mark_for(segment)};
    pk_rt_write_header(profile, plan, &sink);
    if (records.size)
        sink.write(sink.context, records.data, records.size);
    pk_rt_output_skip(&output, plan.counters - JOURNAL_AT - plan.records - records.size);
    /* These zeros are written out: a store to a mapped hole could find the disk full. */
    if (pk_rt_write_zeros(&sink, PK_RT_JOURNAL_SIZE) &&
        sink.write(sink.context, words, sizeof words) &&
        (contents->has_blank_counts ? write_blank_counts : pk_rt_write_counts)(profile, plan,
                                                                               &sink) &&
        pk_rt_write_names(profile, &sink) && write_roomy_blocks(contents, &sink) && !is_new)
        pk_rt_write_zeros(&sink,
                          segment->start + segment->length - output.offset - output.buffered);
    PK_RT_TRY(pk_rt_output_flush(&output));
    return write_first_page(fd, segment);
}

int pk_rt_segment_resize(int fd, struct pk_rt_segment *segment, size_t length) {
    const bool is_growing = length > segment->length;
    if (is_growing)
        PK_RT_TRY(pk_rt_resize(fd, segment->start + length));
    segment->length = length;
    const uint64_t mark = mark_for(segment);
    const size_t counters = (size_t)(segment->profile.counters.data - segment->header);
    PK_RT_TRY(pk_rt_write_at(fd, &mark, sizeof mark, segment->start + counters - PK_POOL_MARK_AT));
    return is_growing ? 0 : pk_rt_resize(fd, segment->start + length);
}
