/* What read.c shares with the readers of the two formats. */
#ifndef PK_EVENTS_READERS_H
#define PK_EVENTS_READERS_H

#include "base/vector_unit.h"
#include "events/recording.h"

/* Threads take input in pieces of about this size. */
enum { PK_PIECE_SIZE = 128 << 10 };

/* Marks a frame that is a link-time address. No process has this bit in an address. */
#define PK_LINK_TIME_FRAME (UINT64_C(1) << 62)

/* One thread's room for the sample that it is reading. */
struct pk_reading_worker {
    PK_VECTOR(struct pk_taken_branch) branches;
    PK_VECTOR(uint64_t) stack;
    struct pk_event_totals totals;
    /* For a request that names processes: samples in the binary whose process is in doubt. */
    bool saw_no_pid, saw_unknown_thread;
    char apart[64]; /* Keeps the next worker off these cache lines. */
};

struct pk_reading {
    struct pk_recording *recording;
    const struct pk_event_request *request;
    pk_event_sample_fn *on_sample;
    void *context;
    struct pk_reading_worker *workers;
    unsigned worker_count;
    enum pk_vector_unit unit;
};

/* What a sample says besides its branches and its stack, which are in the worker. */
struct pk_sample_origin {
    uint64_t weight;
    uint64_t ip; /* Zero if not recorded. */
    uint64_t time;
    uint32_t pid;
    bool has_pid;
    bool may_be_thread; /* Text prints a lone process or thread in the same way. */
};

/* Counts, translates and passes on the worker's sample, and empties it. */
PK_NODISCARD struct pk_error *pk_deliver_sample(const struct pk_reading *reading, unsigned worker,
                                                const struct pk_sample_origin *recorded);

PK_NODISCARD struct pk_error *pk_perf_data_open(struct pk_recording *recording);
PK_NODISCARD struct pk_error *pk_perf_data_read(const struct pk_reading *reading);
void pk_perf_data_free(struct pk_perf_data *data);

PK_NODISCARD struct pk_error *pk_perf_script_open(struct pk_recording *recording);
PK_NODISCARD struct pk_error *pk_perf_script_read(const struct pk_reading *reading);

#endif
