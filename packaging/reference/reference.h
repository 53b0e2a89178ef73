/* The manual pages and completions, which are written from the command line's own tables. */
#ifndef PACKAGING_REFERENCE_H
#define PACKAGING_REFERENCE_H

#include "base/writer.h"
#include "cli/commands.h"

struct listed_option {
    const struct option *option;
    const char *title; /* Of its group. */
    bool is_repeat;    /* An earlier group has an option of this name. */
};

/* A command with the options that it accepts, in the order of --help. */
struct entry {
    const struct command *command;
    PK_VECTOR(struct listed_option) options;
};

static inline const char *dashes_for(const char *name) { return name[1] ? "--" : "-"; }

void write_overview_page(const struct entry *entries, size_t count, struct pk_writer *out);
PK_NODISCARD struct pk_error *write_command_page(const struct entry *entry, struct pk_writer *out);
void write_bash_completion(const struct entry *entries, size_t count, struct pk_writer *out);
void write_zsh_completion(const struct entry *entries, size_t count, struct pk_writer *out);

#endif
