/* --help, made from the command and option tables. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "base/writer.h"
#include "cli/command.h"

/* "-o, --output=FILE" */
void print_option_syntax(struct pk_writer *out, const struct option *option);

void print_overview(struct pk_writer *out, const char *program,
                    const struct command *const *commands, size_t count);

/* `subcommand` is null when the program itself is the command. */
void print_command_help(struct pk_writer *out, const char *program, const char *subcommand,
                        const struct command *command, const struct parsed_options *options);

#endif
