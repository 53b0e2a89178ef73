/* The options that gen and perf2bolt share, whatever they write. */
#ifndef CLI_GEN_FILES_H
#define CLI_GEN_FILES_H

#include "cli/command.h"
#include "cli/process_ids.h"
#include "gen/count/recordings.h"
#include "sample/write.h"

struct gen_files {
    struct pk_gen_inputs library;
    struct string_list recordings;
    const char *output;
    enum pk_encoding format;
    struct string_list pids;
    bool has_no_effect;
};

/* What a job's inputs point at. */
struct gen_lists {
    PK_VECTOR(struct pk_input) inputs;
    struct process_ids pids;
};

/* Fills `inputs` from the options and `paths`. Release the zeroed `lists` even on failure. */
PK_NODISCARD struct pk_error *take_gen_inputs(const struct invocation *invocation,
                                              const struct gen_files *files,
                                              const struct string_list *paths,
                                              struct gen_lists *lists,
                                              struct pk_gen_inputs *inputs);

void gen_lists_deinit(struct gen_lists *lists);

#endif
