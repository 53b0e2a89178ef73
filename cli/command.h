/* What a command tells the driver, and what it is given. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "base/reporter.h"
#include "cli/options.h"

struct invocation {
    struct parsed_options options;
    const struct pk_reporter *reporter;
    bool has_borrowed_name; /* It was called as one of LLVM's tools. */
    uint64_t llvm_in_name;  /* 19 when called as llvm-profdata-19; else zero. */
    int exit_status;        /* Used if the command succeeds. */
};

struct command {
    const char *name;
    const char *purpose;
    const char *arguments; /* For the usage line. */
    const char *example;
    const struct option_group *groups[MOST_OPTION_GROUPS]; /* Null entries are skipped. */
    /* Adds groups that are not known until run time. May be null. */
    struct pk_error *(*add_groups)(struct parsed_options *options);
    bool runs_a_program; /* The first argument ends the options, and @ is not special. */
    struct pk_error *(*run)(struct invocation *invocation);
};

/* A command of another tool that we lack. */
struct refused_command {
    const char *name; /* Null ends the list. */
    const char *remedy;
};

/* The commands that a program's first word chooses between. */
struct command_set {
    const struct command *const *commands;
    size_t count;
    const struct refused_command *refused; /* May be null. */
};

extern const struct command merge_command;
extern const struct command show_command;
extern const struct command overlap_command;
extern const struct command cov_command;
extern const struct command report_command;
extern const struct command export_command;
extern const struct command order_command;
extern const struct command record_command;
extern const struct command gen_command;
extern const struct command probes_command;
extern const struct command match_command;
extern const struct command capture_command;
extern const struct command fleet_command;
extern const struct command link_flags_command;
extern const struct command shim_dir_command;

/* What the program is when it is called by another tool's name. */
extern const struct command perf2bolt_command;
extern const struct command merge_fdata_command;
extern const struct command_set llvm_cov_commands;

#endif
