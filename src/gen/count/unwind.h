/*
 * The virtual unwinder. A sample has the call stack of one moment, and the branches that led up to
 * it. Undoing those, newest first, gives the stack at each: a return puts a frame back, and a call
 * takes one away.
 */
#ifndef PK_GEN_COUNT_UNWIND_H
#define PK_GEN_COUNT_UNWIND_H

#include "events/recording.h"
#include "gen/count/tally.h"

/* Adds a recording that has both stacks and branches to the tally. */
PK_NODISCARD struct pk_error *pk_unwind(struct pk_program *program, struct pk_recording *recording,
                                        const struct pk_event_request *request,
                                        struct pk_tally *tally, struct pk_gen_report *report);

#endif
