/* `profkit shim-dir`: where the links with the names of LLVM's tools are. */
#include "base/output.h"
#include "cli/command.h"
#include "cli/installation.h"

static struct pk_error *run(struct invocation *invocation) {
    if (invocation->options.arguments.count)
        return usage_error(NULL, "unexpected argument '%s'",
                           invocation->options.arguments.items[0]);
    struct installed_file shims;
    PK_TRY(find_installed("shims", &shims));
    PK_CLEANUP(pk_output_close) struct pk_output output = {0};
    PK_TRY(pk_output_open(&output, "-"));
    pk_write_format(&output.writer, "%s\n", shims.path);
    return pk_output_commit(&output);
}

const struct command shim_dir_command = {
    .name = "shim-dir",
    .purpose = "Print the folder that lets profkit stand in for LLVM's tools on PATH",
    .arguments = "",
    .example = "PATH=\"$(profkit shim-dir):$PATH\" make profile-opt",
    .run = run,
};
