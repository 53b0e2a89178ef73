/*
 * Runs clang or rustc, and keeps the IR that it has just after instrumenting it (docs/match.md).
 * A command that does not instrument is run as it is.
 */
#ifndef PK_CAPTURE_CAPTURE_H
#define PK_CAPTURE_CAPTURE_H

#include "base/writer.h"

struct pk_capture_job {
    const char *folder;
    const char *const *command;    /* Ends with a null. */
    struct pk_writer *diagnostics; /* Gets what clang prints besides IR. The caller flushes it. */
    bool is_colored;               /* Those go to a terminal. */
};

/* `exit_status` is the compiler's, as a shell gives it. If that is not zero, nothing is kept. */
PK_NODISCARD struct pk_error *pk_capture(const struct pk_capture_job *job, int *exit_status);

#endif
