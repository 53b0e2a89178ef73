/* What `profkit show` says of a recording. */
#ifndef PK_EVENTS_LISTING_H
#define PK_EVENTS_LISTING_H

#include "base/writer.h"
#include "events/recording.h"

/* Reads the open recording, and lists its host, its time and its files, the busiest first. */
PK_NODISCARD struct pk_error *pk_list_recording(struct pk_recording *recording, bool is_json,
                                                struct pk_writer *out);

/* As in 2026-03-01T12:00:00Z. */
struct pk_time_text {
    char text[32];
};

struct pk_time_text pk_format_time(uint64_t seconds);

#endif
