/*
 * merge, show and overlap serve every kind of profile. Each has options of its own, and takes a
 * further table from each kind.
 */
#ifndef CLI_KINDS_KINDS_H
#define CLI_KINDS_KINDS_H

#include "base/replace.h"
#include "cli/command.h"
#include "kinds/merge.h"
#include "profile/input_list.h"

enum kind_command { KIND_MERGE, KIND_SHOW, KIND_OVERLAP, KIND_COMMANDS };

/* The kinds that LLVM has a flag for. */
enum kind_flag { KIND_BY_CONTENT, KIND_INSTR, KIND_SAMPLE };

/* What the command's own options say. */
struct kind_call {
    const struct invocation *invocation;
    const struct pk_kind *kind;
    struct pk_merge_job job;   /* show has one input, and overlap two: the base, then the test. */
    const char *output;        /* "-" if not given. */
    enum pk_encoding encoding; /* For merge. */
    bool is_json;              /* For show and overlap. */
    const char *function;      /* For show and overlap. Null if not given. */
};

struct kind_options {
    const struct pk_kind *kind;
    struct {
        struct option_group group;
        /* Checks and completes the group's values. If null, they go to the library as they are. */
        struct pk_error *(*run)(const struct kind_call *call, const void *values);
    } commands[KIND_COMMANDS];
};

extern const struct kind_options instr_options, sample_options, bolt_options;

PK_NODISCARD struct pk_error *kinds_add_groups(enum kind_command command,
                                               struct parsed_options *options);

/* Warns of options that only other kinds use, and refuses those that name a file. */
PK_NODISCARD struct pk_error *kinds_run(enum kind_command command, enum kind_flag flag,
                                        const struct pk_input_list *inputs, struct kind_call *call);

PK_NODISCARD struct pk_error *merge_to_output(const struct kind_call *call, const void *options,
                                              const struct pk_supplement_options *supplement);

PK_NODISCARD struct pk_error *inspect_to_output(const struct kind_call *call,
                                                pk_inspect_fn *inspect, const void *options);

/* Opens an output that a terminal could not show, refusing to send it to one. */
PK_NODISCARD struct pk_error *open_binary_output(struct pk_output *output, const char *path);

extern const struct option_choice gcov_versions[];

#endif
