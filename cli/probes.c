/* `profkit probes`: lists the pseudo probes of a binary, as a tree of inlined calls. */
#include "cli/command.h"
#include "code/probe_listing.h"

#define FIELD(name) STORED_IN(struct pk_probe_listing, name)

static const struct option_choice formats[] = {
    {"text", PK_PROBES_AS_TEXT}, {"json", PK_PROBES_AS_JSON}, {0}};

static const struct option options[] = {
    {"output", "Write to FILE (default: standard output)", FIELD(output), .alias = "o",
     .value_name = "FILE"},
    {"function", "List only the functions whose names hold TEXT, with what is inlined in them",
     FIELD(function), .value_name = "TEXT"},
    {"show-format", "How to write the list", FIELD(format), .choices = formats},
    {"verify", "Fail unless encoding the probes again gives the bytes of the sections",
     FIELD(verifies)},
    {0},
};

static const struct pk_probe_listing defaults = {.output = "-"};

static const struct option_group group = {"Options", options, sizeof defaults, &defaults};

static struct pk_error *run(struct invocation *invocation) {
    const struct pk_probe_listing *const request = options_values(&invocation->options, &group);
    const struct string_list *const paths = &invocation->options.arguments;
    if (paths->count != 1)
        return usage_error("name one executable or shared library", "%zu binaries were given",
                           paths->count);
    return pk_list_probes(paths->items[0], request);
}

const struct command probes_command = {
    .name = "probes",
    .purpose = "List the pseudo probes of a binary",
    .arguments = "BINARY",
    .example = "profkit probes --function=parse app",
    .groups = {&group},
    .run = run,
};
