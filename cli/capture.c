/* `profkit capture`: runs a compiler, and keeps the IR that `profkit match` needs. */
#include "capture/capture.h"

#include <unistd.h>

#include "cli/command.h"

#define FOLDER_VARIABLE "PROFKIT_CAPTURE_DIR"

struct capture_options {
    const char *folder;
};

static const struct option options[] = {
    {"dir", "Keep the IR in DIR (default: $" FOLDER_VARIABLE ")",
     STORED_IN(struct capture_options, folder), .value_name = "DIR"},
    {0},
};

static const struct option_group group = {"Options", options, sizeof(struct capture_options)};

static struct pk_error *run(struct invocation *invocation) {
    const struct capture_options *const given = options_values(&invocation->options, &group);
    struct string_list *const words = &invocation->options.arguments;
    const char *const folder = given->folder ? given->folder : getenv(FOLDER_VARIABLE);
    if (!folder || !folder[0])
        return usage_error("add --dir=DIR, or set " FOLDER_VARIABLE, "the folder is not named");
    if (!given->folder && folder[0] != '/')
        return usage_error("give its whole path, since a build runs compilers in many folders",
                           FOLDER_VARIABLE " is the relative path '%s'", folder);
    if (!words->count)
        return usage_error("add -- COMPILER ARGUMENTS...", "no compiler is named");
    PK_TRY(pk_vector_push(words, NULL));
    PK_CLEANUP(pk_writer_deinit)
    struct pk_writer messages = pk_writer_to_fd(STDERR_FILENO, "standard error");
    const struct pk_capture_job job = {folder, words->items, &messages, isatty(STDERR_FILENO)};
    struct pk_error *const error = pk_capture(&job, &invocation->exit_status);
    pk_error_free(pk_writer_flush(&messages));
    return error;
}

const struct command capture_command = {
    .name = "capture",
    .purpose = "Run a compiler, and keep the IR that match needs for instrumented profiles",
    .arguments = "-- COMPILER ARGUMENTS...",
    .example = "profkit capture --dir=ir -- clang -O2 -fprofile-generate -c app.c",
    .groups = {&group},
    .runs_a_program = true,
    .run = run,
};
