/* Starting the command, with the descriptors, limits and signal handling that we were given. */
#ifndef PK_RECORD_LAUNCH_H
#define PK_RECORD_LAUNCH_H

#include "record/signals.h"

/* The command does not run unless it can be traced. If the recording takes standard output, the
 * command prints to standard error. */
PK_NODISCARD struct pk_error *pk_launch(const char *const *command,
                                        const struct pk_signals *signals, bool is_output_taken,
                                        pid_t *process);

#endif
