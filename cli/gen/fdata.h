/* Making fdata from a recording: what `gen --format=fdata` and perf2bolt share. */
#ifndef CLI_BOLT_FDATA_H
#define CLI_BOLT_FDATA_H

#include "cli/command.h"

/* The command must have this group. */
extern const struct option_group fdata_group;

struct fdata_request {
    const struct invocation *invocation;
    const char *binary;
    struct string_list recordings; /* perf.data, perf script text or pre-aggregated text. */
    const char *output; /* May be null. Both are checked here, as --print-cfg needs neither. */
    struct string_list pids;
    uint64_t threads;
    bool ignores_build_id;
    bool is_kernel;
};

PK_NODISCARD struct pk_error *generate_fdata(const struct fdata_request *request);

#endif
