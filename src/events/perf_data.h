/*
 * A perf.data file is read twice. Its records are not in order of time, and its build IDs come
 * last, so opening it gathers all that is not a sample (perf_data.c). Then threads can read the
 * samples in any order (perf_samples.c).
 */
#ifndef PK_EVENTS_PERF_DATA_H
#define PK_EVENTS_PERF_DATA_H

#include "events/perf_records.h"
#include "events/readers.h"

/* What an event's attributes say about its records. Later fields never move the ones we read. */
struct pk_perf_layout {
    uint64_t sample_type;
    uint64_t read_format;
    bool has_hardware_index;
    bool has_trace;   /* Its branch stacks hold every taken branch. */
    bool has_trailer; /* Records other than samples end in the time and the IDs. */
};

/* A mapping, a fork or an exec. */
struct pk_perf_change {
    uint32_t type;
    uint32_t pid, parent;
    uint32_t path, build_id; /* In `strings`. */
    uint64_t time;
    uint64_t number; /* Of the record, which stands in for times that were not recorded. */
    uint64_t start, size, file_offset;
};

struct pk_perf_data {
    struct pk_cursor records;
    bool is_unfinished; /* Nothing gave its length, so the last record may be cut. */
    bool is_cut;
    PK_VECTOR(struct pk_perf_layout) layouts;
    struct pk_map layout_by_id;
    bool has_one_layout;
    bool has_times;
    PK_VECTOR(struct pk_perf_change) changes;
    struct pk_interner strings;
    struct pk_map build_id_by_path;
};

/* Replays the changes in order of time. */
PK_NODISCARD struct pk_error *pk_perf_data_apply_changes(const struct pk_perf_data *data,
                                                         struct pk_mappings *mappings);

/* The layout of the event with that ID. perf's own records have none, and use the first. */
static inline const struct pk_perf_layout *pk_perf_layout_of(const struct pk_perf_data *data,
                                                             uint64_t id) {
    const uint64_t *const index = pk_map_find(&data->layout_by_id, id);
    return &data->layouts.items[index ? *index : 0];
}

/* How many of the 8-byte `fields` the layout has. */
static inline size_t pk_perf_count_fields(const struct pk_perf_layout *layout, uint64_t fields) {
    return (size_t)__builtin_popcountll(layout->sample_type & fields);
}

#endif
