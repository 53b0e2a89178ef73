/*
 * Branch samples without branch-record hardware. A thread that has used enough processor time is
 * stopped for a moment, and its next instructions are run on a private copy of its state. The
 * branches taken there are the ones that the thread is about to take.
 */
#ifndef PK_RECORD_RECORD_H
#define PK_RECORD_RECORD_H

#include "record/options.h"
#include "record/result.h"
#include "record/signals.h"
#include "record/tracer.h"

/*
 * Records until the target ends, the duration passes or a signal asks for it, and writes the file.
 * A command is then waited for. This takes over the process's children and fault signals, so call
 * it in the back process of signals.h. Whatever it returns, pk_record_leave() must follow.
 */
PK_NODISCARD struct pk_error *pk_record(const struct pk_record_options *options,
                                        struct pk_signals *signals, struct pk_tracer *tracer,
                                        struct pk_record_result *result);

/*
 * Frees `tracer`, which began zeroed. If a thread is still finishing a system call for us, the
 * front is first told to end with the wait status `status`, and this returns when the call does.
 */
void pk_record_leave(struct pk_signals *signals, struct pk_tracer *tracer, int status);

#endif
