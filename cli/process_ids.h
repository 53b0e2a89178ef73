/* The processes that --pid names. It may be repeated, and takes lists with commas, as in perf. */
#ifndef CLI_PROCESS_IDS_H
#define CLI_PROCESS_IDS_H

#include "cli/options.h"

struct process_ids {
    uint32_t *items;
    size_t count, capacity;
};

/* Fills zeroed `ids`, which the caller frees. */
PK_NODISCARD struct pk_error *parse_process_ids(const struct string_list *values,
                                                struct process_ids *ids);

#endif
