/* The recordings of one binary, as every kind of profile is made from them. */
#ifndef PK_GEN_COUNT_RECORDINGS_H
#define PK_GEN_COUNT_RECORDINGS_H

#include "events/counts.h"
#include "object/object.h"
#include "profile/input.h"

/* Zero is the default for all but the first three. */
struct pk_gen_inputs {
    const char *binary;
    const struct pk_input *items; /* They add up. Their weights are ignored. */
    size_t count;
    const struct pk_event_counts *counted; /* If set, the one item only names these branches. */
    bool is_kernel;                        /* Even if its addresses do not show it. */
    bool ignores_build_id;
    struct pk_event_request events; /* Its target is ignored. Its reporter gets all warnings. */
};

/* It must not be moved once it is set up. */
struct pk_event_reader {
    struct pk_event_target target;
    struct pk_event_request request;
    const char *with_branches, *without_branches; /* The first recording of each kind. */
};

/* `object` must outlive the zeroed `reader`. Release it even on failure. */
PK_NODISCARD struct pk_error *pk_event_reader_init(struct pk_event_reader *reader,
                                                   const struct pk_gen_inputs *inputs,
                                                   const struct pk_object *object,
                                                   const struct pk_symbols *symbols);

void pk_event_reader_deinit(struct pk_event_reader *reader);

/* From a file or from memory. Close the zeroed recording even on failure. */
PK_NODISCARD struct pk_error *pk_open_recording(struct pk_recording *recording,
                                                const struct pk_input *input);

/* Counts of branches and of plain samples have different units, so this refuses the second kind. */
PK_NODISCARD struct pk_error *pk_note_recording_kind(struct pk_event_reader *reader,
                                                     const char *path, bool has_branches);

#endif
