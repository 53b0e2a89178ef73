/*
 * An output file that appears whole or not at all. Until it is committed, whatever had its name is
 * untouched: through a kill, a full disk, and being one of the inputs. A file that cannot be
 * renamed over, such as one that is mounted into a container, has the complete result copied into
 * it.
 *
 *     PK_CLEANUP(pk_output_close) struct pk_output output = {0};
 *     PK_TRY(pk_output_open(&output, path));
 *     pk_write_text(&output.writer, "...");
 *     return pk_output_commit(&output);
 */
#ifndef PK_BASE_OUTPUT_H
#define PK_BASE_OUTPUT_H

#include "base/writer.h"

/* How the names of unfinished files start: ours, and the runtime's. */
#define PK_TEMPORARY_PREFIX ".profkit-tmp"

struct pk_output {
    struct pk_writer writer;
    char *destination; /* Null when writing straight to a pipe, a device or standard output. */
    char *temporary;   /* Null while the temporary file has no name. */
    bool owns_fd;
    bool is_copied_in; /* The temporary file is not beside the destination. */
};

/* "-" is standard output. `path` must outlive the output. */
PK_NODISCARD struct pk_error *pk_output_open(struct pk_output *output, const char *path);

PK_NODISCARD struct pk_error *pk_output_commit(struct pk_output *output);

/* Discards what was not committed. Accepts a zeroed output. */
void pk_output_close(struct pk_output *output);

#endif
