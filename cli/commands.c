#include "cli/commands.h"

const struct command *const commands[] = {
    &merge_command,  &show_command,   &overlap_command, &cov_command,        &order_command,
    &record_command, &gen_command,    &probes_command,  &match_command,      &capture_command,
    &fleet_command,  &report_command, &export_command,  &link_flags_command, &shim_dir_command,
};
const size_t command_count = PK_COUNT_OF(commands);

const struct persona personas[] = {
    {"llvm-profdata", NULL},
    {"llvm-cov", NULL, &llvm_cov_commands},
    {"llvm-profgen", &gen_command},
    {"perf2bolt", &perf2bolt_command},
    {"merge-fdata", &merge_fdata_command},
    {"profkit-capture", &capture_command},
};
const size_t persona_count = PK_COUNT_OF(personas);

struct pk_error *command_add_groups(const struct command *command, struct parsed_options *options) {
    for (size_t i = 0; i < MOST_OPTION_GROUPS; i++)
        if (command->groups[i])
            PK_TRY(options_add_group(options, command->groups[i]));
    return command->add_groups ? command->add_groups(options) : NULL;
}
