/* Making fdata from a recording: what `gen --format=fdata` and perf2bolt share. */
#ifndef CLI_GEN_FDATA_H
#define CLI_GEN_FDATA_H

#include "cli/gen/files.h"

/* The command must have this group. */
extern const struct option_group fdata_group;

PK_NODISCARD struct pk_error *run_fdata(const struct invocation *invocation,
                                        const struct gen_files *files);

#endif
