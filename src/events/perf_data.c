#include "events/perf_data.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "base/number.h"

/* perf's own record types and header features, which the kernel's header does not have. */
enum { HEADER_ATTR = 64, HEADER_BUILD_ID = 67, HEADER_FEATURE = 80 };
enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_EVENT_DESC = 12,
    FEATURE_DIRECTORY = 24,
    FEATURE_CLOCK_DATA = 29
};
enum { PIPE_HEADER_SIZE = 16, BUILD_ID_SIZE = 20, MISC_BUILD_ID_SIZE = 1 << 15 };
enum { FEATURE_WORDS = 4 };
enum { SAMPLE_ID_ALL_BIT = 18, BRANCH_SAMPLE_TYPE_OFFSET = 72 };

static bool holds_every_branch(uint64_t filter) {
    const uint64_t kinds = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
                           PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND |
                           PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL;
    return !(filter & PERF_SAMPLE_BRANCH_CALL_STACK) &&
           ((filter & PERF_SAMPLE_BRANCH_ANY) || !(filter & kinds));
}

static bool are_alike(const struct pk_perf_layout *a, const struct pk_perf_layout *b) {
    return a->sample_type == b->sample_type && a->read_format == b->read_format &&
           a->has_hardware_index == b->has_hardware_index && a->has_trace == b->has_trace;
}

static struct pk_error *add_event(struct pk_recording *recording, struct pk_cursor attributes,
                                  struct pk_cursor ids) {
    struct pk_perf_data *const data = recording->perf_data;
    struct pk_cursor in = attributes;
    pk_read_bytes(&in, offsetof(struct perf_event_attr, sample_type));
    struct pk_perf_layout layout = {.sample_type = pk_read_u64(&in)};
    layout.read_format = pk_read_u64(&in);
    /* A big-endian compiler lays out bit fields from the top. */
    const bool is_big_endian = in.swap != PK_HOST_IS_BIG_ENDIAN;
    layout.has_trailer =
        (pk_read_u64(&in) >> (is_big_endian ? 63 - SAMPLE_ID_ALL_BIT : SAMPLE_ID_ALL_BIT)) & 1;
    PK_TRY(pk_cursor_check(&in, "an event's attributes"));
    pk_read_bytes(&attributes, BRANCH_SAMPLE_TYPE_OFFSET);
    const uint64_t filter = pk_read_u64(&attributes); /* Zero in attributes too old to have it. */
    const bool has_branches = layout.sample_type & PERF_SAMPLE_BRANCH_STACK;
    layout.has_hardware_index = filter & PERF_SAMPLE_BRANCH_HW_INDEX;
    layout.has_trace = has_branches && holds_every_branch(filter);

    const bool has_stacks = layout.sample_type & PERF_SAMPLE_CALLCHAIN;
    if (layout.has_trace && !recording->has_branches)
        recording->has_stacks = false;
    if (layout.has_trace || !recording->has_branches)
        recording->has_stacks |= has_stacks;
    recording->has_branches |= layout.has_trace;
    recording->has_filtered_branches |= has_branches && !layout.has_trace;
    data->has_times &= layout.has_trailer && (layout.sample_type & PERF_SAMPLE_TIME);
    data->has_one_layout &= !data->layouts.count || are_alike(&layout, data->layouts.items);
    while (pk_cursor_left(&ids) >= sizeof(uint64_t)) {
        const uint64_t id = pk_read_u64(&ids);
        if (!pk_map_find(&data->layout_by_id, id))
            PK_TRY(pk_map_insert(&data->layout_by_id, id, data->layouts.count));
    }
    return pk_vector_push(&data->layouts, layout);
}

/* The text before the padding. */
static struct pk_str padded_text(struct pk_bytes bytes) {
    struct pk_str text, padding;
    pk_str_split(pk_bytes_as_str(bytes), '\0', &text, &padding);
    return text;
}

static struct pk_error *read_build_id(struct pk_perf_data *data, struct pk_perf_record record) {
    struct pk_cursor *const in = &record.body;
    pk_read_u32(in);
    struct pk_bytes id = pk_read_bytes(in, BUILD_ID_SIZE);
    const uint8_t size = pk_read_u8(in);
    pk_read_bytes(in, 3);
    PK_TRY(pk_cursor_check(in, "a build ID"));
    if (record.misc & MISC_BUILD_ID_SIZE)
        id.size = pk_min(size, id.size);
    struct pk_str path = padded_text(pk_read_bytes(in, pk_cursor_left(in)));
    /* perf names the kernel after the image that it found, if it found one. */
    if ((record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
        pk_str_contains(path, pk_str_of("vmlinux")))
        path = pk_str_of(PK_KERNEL_NAME);
    uint32_t path_number, id_number;
    PK_TRY(pk_intern(&data->strings, path, &path_number));
    PK_TRY(pk_intern(&data->strings, pk_bytes_as_str(id), &id_number));
    /* If a path is listed with two build IDs, neither can be trusted for its mappings. */
    uint64_t *const known = pk_map_find(&data->build_id_by_path, path_number);
    if (known && *known != id_number)
        *known = PK_NONE;
    return known ? NULL : pk_map_insert(&data->build_id_by_path, path_number, id_number);
}

static struct pk_error *read_build_ids(struct pk_perf_data *data, struct pk_cursor in) {
    while (pk_cursor_left(&in)) {
        struct pk_perf_record record = {.type = pk_read_u32(&in)};
        record.misc = pk_read_u16(&in);
        record.body = pk_read_part(&in, pk_read_u16(&in) - sizeof(struct perf_event_header));
        PK_TRY(read_build_id(data, record));
    }
    return NULL;
}

static struct pk_error *read_event_names(struct pk_recording *recording, struct pk_cursor in) {
    const uint32_t count = pk_read_u32(&in);
    const uint32_t attributes_size = pk_read_u32(&in);
    for (uint32_t i = 0; i < count; i++) {
        pk_read_bytes(&in, attributes_size);
        const uint32_t id_count = pk_read_u32(&in);
        const struct pk_str name = padded_text(pk_read_bytes(&in, pk_read_u32(&in)));
        pk_read_array(&in, id_count, sizeof(uint64_t));
        PK_TRY(pk_cursor_check(&in, "the names of the events"));
        uint32_t number;
        if (!pk_str_starts_with(name, "dummy"))
            PK_TRY(pk_intern(&recording->event_names, name, &number));
    }
    return NULL;
}

static struct pk_error *read_host(struct pk_recording *recording, struct pk_cursor in) {
    struct pk_interner *const strings = &recording->perf_data->strings;
    uint32_t name;
    PK_TRY(pk_intern(strings, padded_text(pk_read_bytes(&in, pk_read_u32(&in))), &name));
    recording->host = strings->strings.items[name];
    return NULL;
}

/* A version and the kind of clock, then the time of day at the start, in nanoseconds. */
static uint64_t read_start_time(struct pk_cursor in) {
    const uint32_t version = pk_read_u32(&in);
    pk_read_u32(&in);
    return version == 1 ? pk_read_u64(&in) / 1000000000 : 0;
}

static struct pk_error *read_feature(struct pk_recording *recording, uint64_t feature,
                                     struct pk_cursor in) {
    if (feature == FEATURE_DIRECTORY)
        return pk_error_new(PK_ERROR_UNSUPPORTED, pk_in_file(in.path),
                            "join the parts with perf inject -i DIRECTORY -o FILE",
                            "this is one part of a recording that is a directory");
    if (feature == FEATURE_BUILD_ID)
        return read_build_ids(recording->perf_data, in);
    if (feature == FEATURE_HOSTNAME)
        return read_host(recording, in);
    if (feature == FEATURE_CLOCK_DATA)
        recording->start_time = read_start_time(in);
    return feature == FEATURE_EVENT_DESC ? read_event_names(recording, in) : NULL;
}

/* The trailer is TID, TIME, ID, STREAM_ID, CPU and IDENTIFIER, as far as the event has them. */
static uint64_t time_of(const struct pk_perf_data *data, const struct pk_cursor *body) {
    if (!data->has_times || !data->layouts.count)
        return 0;
    const uint64_t after_id = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    const size_t words = pk_cursor_left(body) / sizeof(uint64_t);
    const struct pk_perf_layout *layout = data->layouts.items;
    size_t back = layout->sample_type & PERF_SAMPLE_IDENTIFIER
                      ? 1
                      : 1 + pk_perf_count_fields(layout, after_id);
    if (!data->has_one_layout && back <= words)
        layout = pk_perf_layout_of(data, pk_load64(body->end - 8 * back, body->swap));
    back = 1 + pk_perf_count_fields(layout, PERF_SAMPLE_ID | after_id | PERF_SAMPLE_IDENTIFIER);
    return back <= words ? pk_load64(body->end - 8 * back, body->swap) : 0;
}

static struct pk_error *read_mapping(struct pk_perf_data *data, struct pk_perf_record *record,
                                     struct pk_perf_change *change, bool *matters) {
    struct pk_cursor *const in = &record->body;
    pk_read_u32(in);
    change->start = pk_read_u64(in);
    change->size = pk_read_u64(in);
    change->file_offset = pk_read_u64(in);
    *matters = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    struct pk_bytes id = {0};
    if (record->type == PERF_RECORD_MMAP2) {
        const uint8_t size = pk_read_u8(in);
        pk_read_bytes(in, 3);
        id = pk_read_bytes(in, BUILD_ID_SIZE);
        id.size = record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID ? pk_min(size, id.size) : 0;
        /* Some early kernels left the protection zero. */
        const uint32_t protection = pk_read_u32(in);
        *matters &= !protection || (protection & PROT_EXEC);
        pk_read_u32(in);
    }
    const struct pk_str path = padded_text(pk_read_bytes(in, pk_cursor_left(in)));
    if (!*matters)
        return NULL;
    PK_TRY(pk_intern(&data->strings, pk_bytes_as_str(id), &change->build_id));
    return pk_intern(&data->strings, path, &change->path);
}

static struct pk_error *read_change(struct pk_perf_data *data, struct pk_perf_record *record,
                                    uint64_t number) {
    struct pk_perf_change change = {
        .type = record->type, .time = time_of(data, &record->body), .number = number};
    change.pid = pk_read_u32(&record->body);
    bool matters;
    if (record->type == PERF_RECORD_COMM) {
        matters = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    } else if (record->type == PERF_RECORD_FORK) {
        change.parent = pk_read_u32(&record->body);
        /* perf invents a fork for each process that was already running, and marks it so. */
        matters = change.pid != change.parent && !(record->misc & PERF_RECORD_MISC_FORK_EXEC);
    } else {
        PK_TRY(read_mapping(data, record, &change, &matters));
    }
    return matters ? pk_vector_push(&data->changes, change) : NULL;
}

static struct pk_error *read_record(struct pk_recording *recording, struct pk_perf_record *record,
                                    uint64_t number) {
    struct pk_cursor *const in = &record->body;
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
        return read_change(recording->perf_data, record, number);
    case PERF_RECORD_LOST:
        pk_read_u64(in);
        recording->totals.lost = pk_saturating_add(recording->totals.lost, pk_read_u64(in));
        return NULL;
    case HEADER_ATTR: {
        struct pk_cursor start = *in;
        pk_read_u32(&start);
        const struct pk_cursor attributes = pk_read_part(in, pk_read_u32(&start));
        return add_event(recording, attributes, *in);
    }
    case HEADER_BUILD_ID:
        return read_build_id(recording->perf_data, *record);
    case HEADER_FEATURE: {
        const uint64_t feature = pk_read_u64(in);
        return read_feature(recording, feature, *in);
    }
    default:
        return NULL;
    }
}

static struct pk_error *read_records(struct pk_recording *recording) {
    struct pk_perf_data *const data = recording->perf_data;
    PK_CLEANUP(pk_perf_records_deinit)
    struct pk_perf_records records = {.file = &recording->stream.file, .in = data->records};
    uint64_t next_release = PK_WINDOW_SIZE;
    for (uint64_t number = 0;; number++) {
        struct pk_perf_record record;
        PK_TRY(pk_perf_records_next(&records, &record));
        if (!record.type)
            break;
        PK_TRY(read_record(recording, &record, number));
        if (record.body.failed)
            return pk_error_damaged(pk_at_byte(records.in.path, record.offset),
                                    "a record of type %u is too short", record.type);
        if (record.offset >= next_release) {
            pk_perf_records_release(&records);
            next_release = record.offset + PK_WINDOW_SIZE;
        }
    }
    pk_perf_records_release(&records);
    data->is_cut = records.in.failed;
    return data->is_unfinished ? NULL : pk_cursor_check(&records.in, "the last record");
}

struct sections {
    struct pk_cursor file;
    const uint8_t *end; /* Of the last one so far. */
};

/* Reads an offset and a size, and returns that part of the file. */
static struct pk_cursor read_section(struct pk_cursor *in, struct sections *sections) {
    struct pk_cursor file = sections->file;
    pk_read_bytes(&file, pk_read_u64(in));
    const struct pk_cursor section = pk_read_part(&file, pk_read_u64(in));
    if (!section.failed && section.end > sections->end)
        sections->end = section.end;
    return section;
}

static struct pk_error *read_features(struct pk_recording *recording,
                                      const uint64_t features[FEATURE_WORDS],
                                      struct sections *sections) {
    struct pk_cursor table = sections->file;
    table.next = recording->perf_data->records.end;
    for (unsigned feature = 0; feature < 64 * FEATURE_WORDS; feature++) {
        if (!((features[feature / 64] >> (feature % 64)) & 1))
            continue;
        const struct pk_cursor section = read_section(&table, sections);
        PK_TRY(pk_cursor_check(table.failed ? &table : &section, "the sections after the records"));
        PK_TRY(read_feature(recording, feature, section));
    }
    struct pk_cursor rest = sections->file;
    rest.next = table.next > sections->end ? table.next : sections->end;
    while (rest.next < rest.end && !*rest.next)
        rest.next++;
    /* Some releases of perf leave a few stray bytes, too few to be a record. */
    return pk_cursor_left(&rest) >= sizeof(struct perf_event_header)
               ? pk_error_past_recording(&rest)
               : NULL;
}

static struct pk_error *read_file_header(struct pk_recording *recording, struct pk_cursor in,
                                         struct pk_cursor file) {
    struct pk_perf_data *const data = recording->perf_data;
    struct sections sections = {file, file.next};
    const uint64_t entry_size = pk_read_u64(&in);
    struct pk_cursor events = read_section(&in, &sections);
    data->records = read_section(&in, &sections);
    read_section(&in, &sections);
    uint64_t features[FEATURE_WORDS];
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        features[i] = pk_read_u64(&in);
    PK_TRY(pk_cursor_check(events.failed ? &events : &in, "the header"));
    PK_TRY(pk_cursor_check(&data->records, "the records"));
    size_t id_bytes = 0;
    while (pk_cursor_left(&events)) {
        const struct pk_cursor attributes = pk_read_part(&events, entry_size - 16);
        const struct pk_cursor ids = read_section(&events, &sections);
        id_bytes += pk_cursor_left(&ids);
        if (ids.failed || id_bytes > pk_cursor_left(&file))
            pk_cursor_fail(&events);
        PK_TRY(pk_cursor_check(&events, "the list of events"));
        PK_TRY(add_event(recording, attributes, ids));
    }
    if (pk_cursor_left(&data->records))
        return read_features(recording, features, &sections);
    /* perf writes the size and the features as it exits, so a killed one leaves neither. */
    data->is_unfinished = true;
    data->records.end = file.end;
    return NULL;
}

struct pk_error *pk_perf_data_open(struct pk_recording *recording) {
    PK_TRY(pk_stream_make_seekable(&recording->stream));
    PK_TRY(pk_allocate(&recording->perf_data, 1));
    struct pk_perf_data *const data = recording->perf_data;
    data->has_one_layout = data->has_times = true;
    struct pk_cursor file = pk_cursor_over(recording->stream.path, recording->stream.file.bytes);
    file.swap ^= file.next[0] != 'P';
    struct pk_cursor in = file;
    pk_read_u64(&in);
    if (pk_read_u64(&in) == PIPE_HEADER_SIZE) {
        data->records = in;
        data->is_unfinished = true;
    } else {
        PK_TRY(read_file_header(recording, in, file));
    }
    PK_TRY(read_records(recording));
    if (!data->layouts.count)
        return pk_error_damaged(pk_in_file(file.path), "it describes no event");
    return NULL;
}

static struct pk_error *apply_change(const struct pk_perf_data *data, uint64_t time,
                                     const struct pk_perf_change *change,
                                     struct pk_mappings *mappings) {
    if (change->type == PERF_RECORD_COMM)
        return pk_mappings_exec(mappings, time, change->pid);
    if (change->type == PERF_RECORD_FORK)
        return pk_mappings_fork(mappings, time, change->pid, change->parent);
    const struct pk_str *const strings = data->strings.strings.items;
    struct pk_mmap_event event = {change->start, change->size, change->file_offset,
                                  strings[change->path],
                                  pk_str_as_bytes(strings[change->build_id])};
    const uint32_t listed_as = pk_str_starts_with(event.path, PK_KERNEL_NAME)
                                   ? pk_interner_find(&data->strings, pk_str_of(PK_KERNEL_NAME))
                                   : change->path;
    const uint64_t *const listed = pk_map_find(&data->build_id_by_path, listed_as);
    if (!event.build_id.size && listed && *listed != PK_NONE)
        event.build_id = pk_str_as_bytes(strings[*listed]);
    return pk_mappings_map(mappings, time, change->pid, &event);
}

struct pk_error *pk_perf_data_apply_changes(const struct pk_perf_data *data,
                                            struct pk_mappings *mappings) {
    const struct pk_perf_change *const changes = data->changes.items;
    PK_AUTO_FREE struct pk_pair *order = NULL;
    PK_TRY(pk_allocate(&order, data->changes.count));
    for (size_t i = 0; i < data->changes.count; i++)
        order[i] = (struct pk_pair){data->has_times ? changes[i].time : changes[i].number, i};
    PK_TRY(pk_sort_pairs(order, data->changes.count));
    for (size_t i = 0; i < data->changes.count; i++)
        PK_TRY(apply_change(data, order[i].key, &changes[order[i].value], mappings));
    return NULL;
}

void pk_perf_data_free(struct pk_perf_data *data) {
    if (!data)
        return;
    pk_vector_deinit(&data->layouts);
    pk_map_deinit(&data->layout_by_id);
    pk_vector_deinit(&data->changes);
    pk_interner_deinit(&data->strings);
    pk_map_deinit(&data->build_id_by_path);
    free(data);
}
