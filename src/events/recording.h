/*
 * A recording of samples: perf.data, or the text of `perf script`, told apart by content, and
 * perhaps compressed with zstd or gzip.
 *
 *     PK_CLEANUP(pk_recording_close) struct pk_recording recording = {0};
 *     PK_TRY(pk_recording_open(&recording, path));
 *     PK_TRY(pk_recording_read(&recording, &request, on_sample, context));
 *
 * events/counts.h does the reading for clients that want only sums.
 */
#ifndef PK_EVENTS_RECORDING_H
#define PK_EVENTS_RECORDING_H

#include "events/mappings.h"
#include "events/stream.h"

#define PK_OFFSETS_REMEDY                                                                          \
    "some releases of perf script print stacks as file offsets: add dso to its fields, or give "   \
    "the perf.data itself"

struct pk_recording {
    struct pk_stream stream;
    struct pk_perf_data *perf_data; /* Null for text. */
    PK_VECTOR(char) preamble;       /* Text that was passed in search of the first sample. */

    /* Known once it is open. */
    bool is_empty;
    bool has_branches; /* Samples carry the last taken branches, of every kind. */
    bool has_stacks;
    bool has_filtered_branches;     /* Only of some kinds: no trace, so they are not delivered. */
    struct pk_interner event_names; /* Such as "cycles:u", as far as the recording gives them. */
    struct pk_str host;             /* Empty if it does not say. */
    uint64_t start_time;            /* In seconds since 1970, or zero. */

    /* Known once it has been read. */
    bool has_offset_frames; /* Text whose frames are offsets in the files that they name. */
    struct pk_event_totals totals;
    struct pk_mappings mappings;
};

/* "-" is standard input. Close the zeroed recording even on failure. */
PK_NODISCARD struct pk_error *pk_recording_open(struct pk_recording *recording, const char *path);

/* `bytes` must outlive the recording. */
PK_NODISCARD struct pk_error *pk_recording_open_bytes(struct pk_recording *recording,
                                                      const char *path, struct pk_bytes bytes);

/* Every `worker` that is passed to a callback is below this. */
unsigned pk_recording_workers(const struct pk_event_request *request);

/*
 * Delivers each sample that touches the binary, without the branches of interrupts and system
 * calls. Can be called once for each rewind. If there is none, fails with the reason, and lists the
 * binaries that were recorded.
 */
PK_NODISCARD struct pk_error *pk_recording_read(struct pk_recording *recording,
                                                const struct pk_event_request *request,
                                                pk_event_sample_fn *on_sample, void *context);

/* Readies a recording of a file, or of bytes, to be read again. */
PK_NODISCARD struct pk_error *pk_recording_rewind(struct pk_recording *recording);

/*
 * Fills an empty census, as a reading of the recording. Without `wants_samples` it may leave the
 * files' samples at zero, and is then far quicker.
 */
PK_NODISCARD struct pk_error *pk_recording_take_census(struct pk_recording *recording,
                                                       bool wants_samples,
                                                       struct pk_census *census);

void pk_recording_close(struct pk_recording *recording);

#endif
