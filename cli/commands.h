/* Every command, and every other tool's name that the program answers to. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/command.h"

extern const struct command *const commands[];
extern const size_t command_count;

struct persona {
    const char *name;
    const struct command *command; /* Null if the first word chooses. */
    const struct command_set *set; /* What it chooses from. Null for our own commands. */
};

extern const struct persona personas[];
extern const size_t persona_count;

/* Makes all of the command's options known to `options`. */
PK_NODISCARD struct pk_error *command_add_groups(const struct command *command,
                                                 struct parsed_options *options);

#endif
