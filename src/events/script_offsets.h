/*
 * Some releases of perf, 6.1 among them, print a frame as an offset in its file. With the dso
 * field, which names that file, the frame can still be placed.
 */
#ifndef PK_EVENTS_SCRIPT_OFFSETS_H
#define PK_EVENTS_SCRIPT_OFFSETS_H

#include "events/readers.h"

/* Whether some frame in `text` lies lower than its file can be loaded. */
bool pk_script_has_offset_frames(const struct pk_event_target *target, struct pk_str text);

/* For the frame on `line` of such text. In the binary it gives a PK_LINK_TIME_FRAME. */
PK_NODISCARD struct pk_error *pk_script_place_frame(const struct pk_reading *reading,
                                                    struct pk_str line, uint64_t *frame);

#endif
