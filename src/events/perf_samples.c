/* The second pass over perf.data: gathers a window of samples, and lets threads decode them. */
#include <linux/perf_event.h>

#include "base/number.h"
#include "base/parallel.h"
#include "events/perf_data.h"

enum { SAMPLES_IN_PIECE = 128, MOST_SAMPLES_IN_WINDOW = 8192, BRANCH_SIZE = 24 };

/* Newer than the kernel headers of some systems that we build on. */
enum { FORMAT_LOST = 1 << 4 };

struct pending_sample {
    struct pk_bytes body;
    uint64_t number;
    uint64_t offset;
};

struct window {
    const struct pk_reading *reading;
    PK_VECTOR(struct pending_sample) samples;
    struct pk_arena inflated;
    size_t size;
};

static void window_deinit(struct window *window) {
    pk_vector_deinit(&window->samples);
    pk_arena_deinit(&window->inflated);
}

static void skip_fields(struct pk_cursor *in, const struct pk_perf_layout *layout,
                        uint64_t fields) {
    pk_read_array(in, pk_perf_count_fields(layout, fields), sizeof(uint64_t));
}

/* Events that differ in layout still keep their ID in the same place. */
static const struct pk_perf_layout *layout_of(const struct pk_perf_data *data,
                                              struct pk_cursor in) {
    const struct pk_perf_layout *const first = data->layouts.items;
    if (data->has_one_layout)
        return first;
    if (!(first->sample_type & PERF_SAMPLE_IDENTIFIER))
        skip_fields(&in, first,
                    PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    return pk_perf_layout_of(data, pk_read_u64(&in));
}

static void skip_counter_values(struct pk_cursor *in, uint64_t format) {
    const uint64_t count = format & PERF_FORMAT_GROUP ? pk_read_u64(in) : 1;
    const int times = __builtin_popcountll(
        format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    const int words = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST));
    pk_read_array(in, (uint64_t)times, sizeof(uint64_t));
    pk_read_array(in, count, (size_t)words * sizeof(uint64_t));
}

static struct pk_error *read_stack(struct pk_cursor *in, struct pk_reading_worker *worker) {
    const struct pk_bytes words = pk_read_array(in, pk_read_u64(in), sizeof(uint64_t));
    PK_TRY(pk_vector_reserve(&worker->stack, words.size / sizeof(uint64_t)));
    for (size_t at = 0; at < words.size; at += sizeof(uint64_t)) {
        const uint64_t address = pk_load64(words.data + at, in->swap);
        if (address < (uint64_t)PERF_CONTEXT_MAX)
            worker->stack.items[worker->stack.count++] = address;
    }
    return NULL;
}

static struct pk_error *read_branches(struct pk_cursor *in, const struct pk_perf_layout *layout,
                                      struct pk_reading_worker *worker) {
    const uint64_t count = pk_read_u64(in);
    pk_read_array(in, layout->has_hardware_index, sizeof(uint64_t));
    const struct pk_bytes entries = pk_read_array(in, count, BRANCH_SIZE);
    PK_TRY(pk_vector_reserve(&worker->branches, entries.size / BRANCH_SIZE));
    worker->branches.count = entries.size / BRANCH_SIZE;
    const bool swap = in->swap;
    const uint8_t mispredicted = swap != PK_HOST_IS_BIG_ENDIAN ? 0x80 : 1;
    for (size_t i = 0; i < worker->branches.count; i++) {
        const uint8_t *const entry = entries.data + i * BRANCH_SIZE;
        worker->branches.items[i] = (struct pk_taken_branch){
            pk_load64(entry, swap), pk_load64(entry + 8, swap), entry[16] & mispredicted};
    }
    return NULL;
}

static struct pk_error *read_sample(const struct pk_reading *reading, unsigned worker,
                                    const struct pending_sample *sample) {
    const struct pk_perf_data *const data = reading->recording->perf_data;
    struct pk_cursor in = pk_cursor_over(data->records.path, sample->body);
    in.swap = data->records.swap;
    const struct pk_perf_layout *const layout = layout_of(data, in);
    const uint64_t type = layout->sample_type;
    struct pk_sample_origin origin = {.weight = 1, .has_pid = type & PERF_SAMPLE_TID};
    skip_fields(&in, layout, PERF_SAMPLE_IDENTIFIER);
    if (type & PERF_SAMPLE_IP)
        origin.ip = pk_read_u64(&in);
    if (type & PERF_SAMPLE_TID) {
        origin.pid = pk_read_u32(&in);
        pk_read_u32(&in);
    }
    if (type & PERF_SAMPLE_TIME)
        origin.time = pk_read_u64(&in);
    if (!data->has_times)
        origin.time = sample->number;
    skip_fields(&in, layout,
                PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                    PERF_SAMPLE_PERIOD);
    if (type & PERF_SAMPLE_READ)
        skip_counter_values(&in, layout->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        PK_TRY(read_stack(&in, &reading->workers[worker]));
    if (type & PERF_SAMPLE_RAW)
        pk_read_bytes(&in, pk_read_u32(&in));
    if (layout->has_trace)
        PK_TRY(read_branches(&in, layout, &reading->workers[worker]));
    if (in.failed)
        return pk_error_damaged(pk_at_byte(in.path, sample->offset),
                                "a sample is shorter than its fields");
    return pk_deliver_sample(reading, worker, &origin);
}

static struct pk_error *read_piece(void *context, size_t task, unsigned worker) {
    const struct window *const window = context;
    const size_t end = pk_min((task + 1) * SAMPLES_IN_PIECE, window->samples.count);
    for (size_t i = task * SAMPLES_IN_PIECE; i < end; i++)
        PK_TRY(read_sample(window->reading, worker, &window->samples.items[i]));
    return NULL;
}

static struct pk_error *read_window(struct window *window) {
    const size_t pieces = (window->samples.count + SAMPLES_IN_PIECE - 1) / SAMPLES_IN_PIECE;
    PK_TRY(pk_parallel_for(window->reading->worker_count, pieces, read_piece, window));
    window->samples.count = window->size = 0;
    pk_arena_deinit(&window->inflated);
    return NULL;
}

static struct pk_error *add_sample(struct window *window, const struct pk_perf_record *record,
                                   uint64_t number) {
    struct pk_str body = {(const char *)record->body.next, pk_cursor_left(&record->body)};
    if (record->was_inflated)
        PK_TRY(pk_arena_copy(&window->inflated, body, &body));
    return pk_vector_push(&window->samples,
                          (struct pending_sample){pk_str_as_bytes(body), number, record->offset});
}

struct pk_error *pk_perf_data_read(const struct pk_reading *reading) {
    struct pk_recording *const recording = reading->recording;
    const struct pk_perf_data *const data = recording->perf_data;
    PK_TRY(pk_perf_data_apply_changes(data, &recording->mappings));
    if (data->is_cut)
        pk_warn(
            reading->request->reporter,
            pk_error_new(PK_ERROR_MALFORMED, pk_in_file(recording->stream.path),
                         "end the recorder with Ctrl-C or SIGTERM to keep everything",
                         "the recording was cut short; it is read up to its last whole record"));

    PK_CLEANUP(window_deinit) struct window window = {.reading = reading};
    PK_CLEANUP(pk_perf_records_deinit)
    struct pk_perf_records records = {.file = &recording->stream.file, .in = data->records};
    for (uint64_t number = 0;; number++) {
        struct pk_perf_record record;
        PK_TRY(pk_perf_records_next(&records, &record));
        if (!record.type)
            return read_window(&window);
        if (record.type == PERF_RECORD_SAMPLE)
            PK_TRY(add_sample(&window, &record, number));
        window.size += pk_cursor_left(&record.body);
        if (window.size >= PK_WINDOW_SIZE || window.samples.count == MOST_SAMPLES_IN_WINDOW) {
            PK_TRY(read_window(&window));
            pk_perf_records_release(&records);
        }
    }
}
