/*
 * The output: bursts cut into samples that look like the hardware's, each with the last 32 taken
 * branches, and the mappings and names that explain them.
 */
#ifndef PK_RECORD_WRITER_H
#define PK_RECORD_WRITER_H

#include <zstd.h>

#include "base/interner.h"
#include "base/output.h"
#include "record/maps.h"
#include "record/options.h"
#include "record/spool.h"
#include "record/stack.h"
#include "record/thread.h"

/* Whose event it is, and when it happened. */
struct pk_origin {
    struct pk_task_id task;
    uint64_t time;
};

struct pk_recorded_sample {
    const struct pk_taken *branches; /* Oldest first. The sample lies at the last one's target. */
    size_t branch_count;
    const struct pk_open_call *callers; /* Outermost first. */
    size_t caller_count;
};

/* One build of a file that was mapped as code. */
struct pk_mapped_file {
    uint32_t path; /* In `paths`. */
    struct pk_build_id build_id;
    uint64_t samples;
};

struct pk_burst_writer {
    const struct pk_burst_encoder *encoder;
    struct pk_output output;
    struct pk_spool spool; /* All records pass through it. */
    uint64_t random;
    bool has_stacks;
    uint64_t period;
    uint64_t announced_mappings; /* A hash of the last ones written, and of their process. */
    struct pk_interner paths;
    PK_VECTOR(struct pk_mapped_file) files;
    struct pk_stack stack;
    uint64_t samples;
    uint64_t branches;

    /* For perf.data. */
    bool is_stream;
    int compression;
    ZSTD_CCtx *zstd;
    uint64_t start_time, start_time_of_day;
};

/* What a format does. Only `mapping` and `sample` must be set. */
struct pk_burst_encoder {
    struct pk_error *(*begin)(struct pk_burst_writer *writer);
    void (*name)(struct pk_burst_writer *writer, struct pk_origin origin, const char *name);
    void (*mapping)(struct pk_burst_writer *writer, struct pk_origin origin,
                    const struct pk_region *region);
    void (*sample)(struct pk_burst_writer *writer, struct pk_origin origin,
                   const struct pk_recorded_sample *sample);
    void (*end_burst)(struct pk_burst_writer *writer);
    struct pk_error *(*end)(struct pk_burst_writer *writer);
};

extern const struct pk_burst_encoder pk_perf_data_encoder, pk_perf_script_encoder;

/* `writer` must be zeroed. */
PK_NODISCARD struct pk_error *pk_burst_writer_open(struct pk_burst_writer *writer,
                                                   const struct pk_record_options *options);

/* Starts a thread, so call it after the command has been started. */
PK_NODISCARD struct pk_error *pk_burst_writer_start(struct pk_burst_writer *writer);

/* `new_name` is the thread's name if the recording does not have it yet, or null. */
PK_NODISCARD struct pk_error *pk_burst_writer_add(struct pk_burst_writer *writer,
                                                  struct pk_origin origin, const char *new_name,
                                                  const struct pk_maps *maps,
                                                  const struct pk_burst *burst);

PK_NODISCARD struct pk_error *pk_burst_writer_commit(struct pk_burst_writer *writer);

/* The path of the program with the most samples, or failing that of a library. May be null. */
const char *pk_burst_writer_busiest_file(const struct pk_burst_writer *writer);

void pk_burst_writer_close(struct pk_burst_writer *writer);

#endif
